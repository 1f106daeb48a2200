#include "contents.hpp"

#include <fmt/core.h>

#include <kubeloop/base/error.hpp>
#include <utility>

#include "base/quote.hpp"
#include "base/text_file.hpp"
#include "base/utf8.hpp"
#include "library_set.hpp"

namespace kubeloop::image {

namespace fs = std::filesystem;

namespace {

/// Every library goes here, and the other folders that loaders search are links to it.
const fs::path library_folder = "/usr/lib";
constexpr unsigned executable_mode = 0755;

class Gathering {
 public:
  explicit Gathering(const Recipe& recipe)
      : root_(recipe.sysroot), libraries_(root_, recipe.library_path) {
    for (const char* folder : {"/lib", "/lib64", "/usr/lib64"}) {
      files().add_link(folder, library_folder);
    }
    files().add("/tmp", {.kind = TreeEntry::Kind::folder, .mode = 01777});
  }

  void add_program(const fs::path& path) {
    const fs::path source = named_file(path);
    Binary program(source, detail::read_file(source, largest_file));
    if (!program.elf.is_program) {
      throw Error(detail::quote(path.string()) + " is a shared library, and not a program");
    }
    if (!detail::is_utf8(path.filename().string())) {
      throw Error("the program's name is not UTF-8, as an image's configuration needs");
    }
    contents_.architecture = program.elf.architecture;
    contents_.entrypoint = "/usr/local/bin" / path.filename();
    add_binary(std::move(program), contents_.entrypoint);
  }

  void add(const AddedFile& added) {
    const fs::path source = named_file(added.source);
    std::string content = detail::read_file(source, largest_file);
    if (is_elf(content)) return add_binary(Binary(source, std::move(content)), added.path);
    TreeEntry entry{.content = std::move(content)};
    if ((fs::status(source).permissions() & fs::perms::owner_exec) != fs::perms::none) {
      entry.mode = executable_mode;
    }
    files().add(added.path, std::move(entry));
    contents_.sources.insert(source);
  }

  Contents finish() {
    add_libraries();
    add_certificates();
    add_settings();
    Sources unowned = contents_.sources;
    add_conda_packages(root_, unowned, files());
    add_debian_packages(root_, unowned, files());
    for (const auto& [name, library] : libraries_.libraries()) {
      if (unowned.contains(library.source)) contents_.unrecorded.insert(library.source);
    }
    return std::move(contents_);
  }

 private:
  FileTree& files() { return contents_.files; }

  static fs::path named_file(const fs::path& path) {
    std::error_code error;
    fs::path source = fs::canonical(path, error);
    if (!error && fs::is_regular_file(source)) return source;
    throw Error(fmt::format("cannot read {}: {}", detail::quote(path.string()),
                            error ? error.message() : "it is not a regular file"));
  }

  void add_binary(Binary binary, const fs::path& path) {
    if (binary.elf.architecture != contents_.architecture) {
      throw Error(fmt::format("{} is for {}, and the program for {}",
                              detail::quote(binary.source.string()), binary.elf.architecture,
                              contents_.architecture));
    }
    libraries_.add_needs_of(binary);
    contents_.sources.insert(binary.source);
    files().add(path, {.content = std::move(binary.bytes), .mode = executable_mode});
  }

  void add_libraries() {
    for (const auto& [name, library] : libraries_.libraries()) {
      std::string bytes = library.bytes;
      if (const auto prefix = conda_prefix_of(library.source)) move_to_image_prefix(bytes, *prefix);
      files().add(library_folder / name, {.content = std::move(bytes), .mode = executable_mode});
      contents_.sources.insert(library.source);
    }
    for (const fs::path& loader : libraries_.loaders()) {
      if (!files().has(loader)) files().add_link(loader.parent_path(), library_folder);
    }
  }

  /// Mozilla's list, as a package has it. The machine's own bundle also has the authorities that
  /// its owner has added, such as a proxy's, which an image's users have no reason to trust.
  [[nodiscard]] std::vector<fs::path> public_authorities() const {
    auto listed = root_.list(root_.at("/usr/share/ca-certificates/mozilla"), "*.crt");
    for (const fs::path& source : contents_.sources) {
      const auto prefix = listed.empty() ? conda_prefix_of(source) : std::nullopt;
      if (prefix) listed = root_.list(*prefix / "ssl", "cacert.pem");
    }
    return listed;
  }

  void add_certificates() {
    // Where the OpenSSL of Debian, Alpine and Arch, Fedora and conda looks.
    for (const char* link : {"/usr/lib/ssl/cert.pem", "/etc/ssl/cert.pem", "/etc/pki/tls/cert.pem",
                             "/usr/ssl/cert.pem"}) {
      if (!files().has(link)) files().add_link(link, certificates_path);
    }
    if (files().has(certificates_path)) return;
    std::string bundle;
    for (const fs::path& authority : public_authorities()) {
      bundle += copy_of(authority).value_or("");
      if (!bundle.empty() && !bundle.ends_with('\n')) bundle += '\n';
    }
    if (bundle.empty()) {
      throw Error(fmt::format(
          "the system has no list of public certificate authorities. Install the package "
          "ca-certificates, or name a bundle with --add FILE={}",
          certificates_path));
    }
    files().add_file(certificates_path, std::move(bundle));
  }

  /// A file that the user has added takes the place of any of these.
  void add_settings() {
    const auto offer = [this](const char* path, std::optional<std::string> content) {
      if (content && !files().has(path)) files().add_file(path, std::move(*content));
    };
    offer("/etc/passwd", fmt::format("root:x:0:0:root:/nonexistent:/sbin/nologin\n"
                                     "nonroot:x:{0}:{0}:nonroot:/nonexistent:/sbin/nologin\n",
                                     user_id));
    offer("/etc/group", fmt::format("root:x:0:\nnonroot:x:{}:\n", user_id));
    offer("/etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\n");
    // These tell a scanner whose advisories apply.
    for (const char* path : {"/etc/os-release", "/etc/debian_version", "/etc/lsb-release"}) {
      offer(path, copy_of(root_.at(path)));
    }
  }

  std::optional<std::string> copy_of(const fs::path& path) {
    if (const auto source = root_.file(path)) contents_.sources.insert(*source);
    return root_.read(path);
  }

  SystemRoot root_;
  LibrarySet libraries_;
  Contents contents_;
};

}  // namespace

Contents gather_contents(const Recipe& recipe) {
  Gathering gathering(recipe);
  gathering.add_program(recipe.program);
  for (const AddedFile& added : recipe.added) gathering.add(added);
  return gathering.finish();
}

}  // namespace kubeloop::image
