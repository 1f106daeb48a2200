#include "library_set.hpp"

#include <fmt/core.h>

#include <array>
#include <deque>
#include <kubeloop/base/error.hpp>
#include <sstream>
#include <utility>

#include <boost/algorithm/string/replace.hpp>

#include "base/quote.hpp"
#include "base/split.hpp"
#include "base/text_file.hpp"

namespace kubeloop::image {

namespace fs = std::filesystem;

namespace {

/// glibc opens these by itself: to unwind a thread, and before 2.34 to look up users and hosts.
constexpr std::array opened_by_glibc{"libgcc_s.so.1", "libnss_dns.so.2", "libnss_files.so.2"};

std::string name_of(const Binary& binary) { return detail::quote(binary.source.string()); }

void append_folders(std::vector<fs::path>& folders, const std::vector<fs::path>& more) {
  folders.insert(folders.end(), more.begin(), more.end());
}

}  // namespace

Binary::Binary(fs::path path, std::string content) : source(std::move(path)) {
  try {
    elf = read_elf(content);
    bytes = without_build_paths(std::move(content));
  } catch (const DecodeError& error) {
    throw Error(name_of(*this) + " " + error.what());
  }
}

LibrarySet::LibrarySet(SystemRoot root, std::string library_path)
    : root_(std::move(root)), library_path_(std::move(library_path)) {
  std::set<fs::path> seen;
  add_configured_folders(root_.at("/etc/ld.so.conf"), seen);
}

void LibrarySet::add_configured_folders(const fs::path& file, std::set<fs::path>& seen) {
  const auto found = root_.file(file);
  if (!found || !seen.insert(*found).second) return;
  const std::string text = detail::read_file(*found, largest_file);
  for (const std::string_view line : detail::split(text, '\n')) {
    std::istringstream words(std::string(line.substr(0, line.find('#'))));
    std::string word;
    words >> word;
    if (word.starts_with('/')) system_folders_.push_back(root_.at(word));
    if (word != "include") continue;
    while (words >> word) {
      const fs::path pattern = word.starts_with('/') ? root_.at(word) : file.parent_path() / word;
      for (const fs::path& included : root_.list(pattern.parent_path(), pattern.filename())) {
        add_configured_folders(included, seen);
      }
    }
  }
}

void LibrarySet::add_loader_of(const Binary& program) {
  const fs::path path = program.elf.linkage.interpreter;
  const auto loader = path.is_absolute() ? find(path.filename(), {root_.at(path.parent_path())},
                                                program.elf.architecture)
                                         : std::nullopt;
  if (!loader) {
    throw Error(fmt::format(
        "{} needs the loader {} for {}, which is not there. Install that architecture's "
        "libraries, or name a system that has them with --sysroot",
        name_of(program), detail::quote(path.string()), program.elf.architecture));
  }
  if (!loaders_.insert(path).second) return;
  // These are built into a loader. Its own may be /lib/aarch64-linux-gnu, which /usr has too.
  const fs::path own = loader->binary->source.parent_path();
  system_folders_.push_back(own);
  system_folders_.push_back(root_.at("/usr/lib") / own.filename());
  for (const char* folder : {"/lib64", "/usr/lib64", "/lib", "/usr/lib"}) {
    system_folders_.push_back(root_.at(folder));
  }
}

LibrarySet::Folders LibrarySet::folders_in(const std::string& list, const Seeker& seeker) const {
  Folders folders;
  for (const std::string_view entry : detail::split(list, ':')) {
    if (entry.empty()) continue;
    // A file from outside a sysroot may name folders in it, or those that it was linked in.
    const bool absolute = entry.starts_with('/');
    if (absolute) folders.push_back(root_.at(entry));
    if (absolute && root_.holds(seeker.binary->source)) continue;
    std::string folder(entry);
    boost::replace_all(folder, "${ORIGIN}", "$ORIGIN");
    boost::replace_all(folder, "$ORIGIN", seeker.origin.string());
    folders.push_back(fs::absolute(folder));
  }
  return folders;
}

LibrarySet::Folders LibrarySet::rpath_of(const Seeker& seeker) const {
  const ElfFile& elf = seeker.binary->elf;
  Folders folders = elf.runpath ? Folders{} : folders_in(elf.rpath.value_or(""), seeker);
  append_folders(folders, seeker.inherited);
  return folders;
}

LibrarySet::Folders LibrarySet::search_order_of(const Seeker& seeker) const {
  const auto& runpath = seeker.binary->elf.runpath;
  Folders folders = runpath ? Folders{} : rpath_of(seeker);
  for (const std::string_view folder : detail::split(library_path_, ':')) {
    if (!folder.empty()) folders.push_back(fs::absolute(folder));
  }
  append_folders(folders, folders_in(runpath.value_or(""), seeker));
  append_folders(folders, system_folders_);
  return folders;
}

std::optional<LibrarySet::Seeker> LibrarySet::find(const std::string& name, const Folders& folders,
                                                   const std::string& architecture) {
  for (const fs::path& folder : folders) {
    const auto source = root_.file(folder / name);
    if (!source) continue;
    std::string content = detail::read_file(*source, largest_file);
    if (architecture_of(content) != architecture) continue;
    const Binary& library = libraries_.try_emplace(name, *source, std::move(content)).first->second;
    if (library.source != *source) {
      throw Error(fmt::format("the programs need both {} and {}, and an image has one {}",
                              name_of(library), detail::quote(source->string()),
                              detail::quote(name)));
    }
    return Seeker{.binary = &library, .origin = folder};
  }
  return std::nullopt;
}

void LibrarySet::check_versions(const Binary& binary) const {
  for (const auto& [name, version] : binary.elf.linkage.needed_versions) {
    const auto library = libraries_.find(name);
    if (library == libraries_.end()) continue;
    const auto& defined = library->second.elf.linkage.defined_versions;
    if (defined.empty() || defined.contains(version)) continue;
    throw Error(fmt::format(
        "{} needs the version {}, which {} lacks. Make the image on the system that built the "
        "program, or name that with --sysroot",
        name_of(binary), detail::quote(version), name_of(library->second)));
  }
}

void LibrarySet::add_needs_of(const Binary& binary) {
  const std::string& architecture = binary.elf.architecture;
  std::set<std::string> loaded;
  if (!binary.elf.is_program) {
    for (const auto& [name, library] : libraries_) loaded.insert(name);
  } else if (!binary.elf.linkage.interpreter.empty()) {
    add_loader_of(binary);
    loaded.insert(fs::path(binary.elf.linkage.interpreter).filename());
  }
  // Breadth first, as the loader goes, since the first file that is found under a name counts.
  std::deque<Seeker> seekers{{.binary = &binary, .origin = binary.source.parent_path()}};
  const auto load = [&](const std::string& name, const Seeker& seeker) {
    if (loaded.contains(name)) return true;
    auto found = find(name, search_order_of(seeker), architecture);
    if (!found) return false;
    found->inherited = rpath_of(seeker);
    seekers.push_back(std::move(*found));
    loaded.insert(name);
    return true;
  };
  for (std::size_t next = 0; next < seekers.size(); ++next) {
    const Binary& user = *seekers[next].binary;
    for (const std::string& name : user.elf.linkage.libraries) {
      if (name.find('/') != std::string::npos) {
        throw Error(fmt::format(
            "{} names the library {} by its path, which an image does not have. Link that "
            "library with -Wl,-soname",
            name_of(user), detail::quote(name)));
      }
      if (load(name, seekers[next])) continue;
      throw Error(fmt::format(
          "{} needs the library {} for {}, which was not found. Install it, or name its folder "
          "in LD_LIBRARY_PATH",
          name_of(user), detail::quote(name), architecture));
    }
    check_versions(user);
    if (next + 1 < seekers.size() || !loaded.contains("libc.so.6")) continue;
    for (const char* name : opened_by_glibc) {
      if (!libraries_.contains(name)) load(name, seekers.front());
    }
  }
}

}  // namespace kubeloop::image
