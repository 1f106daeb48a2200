#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <charconv>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <kubeloop/object/time.hpp>

#include "../image/image_archive.hpp"
#include "../image/tar.hpp"
#include "base/quote.hpp"
#include "base/replace_file.hpp"
#include "base/utf8.hpp"
#include "install/image_reference.hpp"
#include "subcommands.hpp"

namespace kubeloop::command {
namespace {

struct ImageArguments {
  std::string program{};
  std::string tag{};
  std::string out{};
  std::vector<std::string> added{};
  std::vector<std::string> labels{};
  std::string sysroot = "/";
  bool files_only = false;
};

std::string environment_text(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

image::AddedFile added_file(const std::string& argument) {
  const std::size_t split = argument.rfind("=/");
  const std::filesystem::path path =
      split == std::string::npos ? "" : std::filesystem::path(argument.substr(split + 1));
  if (split == 0 || !path.lexically_normal().has_filename()) {
    throw CLI::ValidationError(
        "--add", detail::quote(argument) + " must be FILE=/PATH, with the file's name in PATH");
  }
  for (const std::filesystem::path& part : path) {
    if (!part.string().starts_with(".wh.")) continue;
    throw CLI::ValidationError("--add", "in an image, a name that starts with .wh. deletes a file");
  }
  return {.source = argument.substr(0, split), .path = path};
}

image::Recipe recipe_of(const ImageArguments& arguments) {
  image::Recipe recipe{.program = arguments.program,
                       .sysroot = arguments.sysroot,
                       .library_path = environment_text("LD_LIBRARY_PATH")};
  for (const std::string& added : arguments.added) recipe.added.push_back(added_file(added));
  return recipe;
}

std::string creation_time() {
  const std::string text = environment_text("SOURCE_DATE_EPOCH");
  std::uint32_t seconds = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), seconds);
  if (!text.empty() && (error != std::errc{} || end != text.data() + text.size())) {
    throw Error("SOURCE_DATE_EPOCH must be the seconds since 1970, and is " + detail::quote(text));
  }
  return Time(std::chrono::sys_seconds(std::chrono::seconds(seconds))).to_string();
}

image::Description description_of(const ImageArguments& arguments) {
  auto problem = detail::image_reference_problem(arguments.tag);
  if (!problem && arguments.tag.find('@') != std::string::npos) {
    problem = "a digest follows from the content, and cannot be chosen";
  }
  if (problem) throw CLI::ValidationError("--tag", "this is no name for an image: " + *problem);
  image::Description description{.name = arguments.tag, .created = creation_time()};
  for (const std::string& label : arguments.labels) {
    const std::size_t split = label.find('=');
    if (split == 0 || split == std::string::npos || !detail::is_utf8(label)) {
      throw CLI::ValidationError("--label", detail::quote(label) + " must be KEY=VALUE, in UTF-8");
    }
    description.labels[label.substr(0, split)] = label.substr(split + 1);
  }
  return description;
}

void check_image_output(const std::string& out, const image::Sources& sources) {
  if (out == "-") {
    if (::isatty(STDOUT_FILENO) == 0) return;
    throw Error("an archive cannot go to a terminal. Name a file with --out, or use a pipe");
  }
  std::error_code missing;
  if (!std::filesystem::exists(out, missing)) return;
  if (!std::filesystem::is_regular_file(out)) {
    throw Error(fmt::format("cannot write {}: it is not a regular file. For a pipe, use --out -",
                            detail::quote(out)));
  }
  for (const std::filesystem::path& source : sources) {
    if (!std::filesystem::equivalent(source, out)) continue;
    throw Error(fmt::format("{} goes into the image, and would be lost. Choose another --out",
                            detail::quote(out)));
  }
}

void write_image_output(const std::string& out, std::string_view bytes) {
  if (out == "-") {
    if (std::fwrite(bytes.data(), 1, bytes.size(), stdout) != bytes.size() ||
        std::fflush(stdout) != 0) {
      throw std::system_error(errno, std::generic_category(), "cannot write the archive");
    }
    return;
  }
  std::error_code missing;
  const bool is_new = !std::filesystem::exists(out, missing);
  detail::replace_file(out, bytes);
  const mode_t mask = ::umask(0);
  ::umask(mask);
  if (is_new) std::filesystem::permissions(out, static_cast<std::filesystem::perms>(0666U & ~mask));
}

void run_image(const ImageArguments& arguments) {
  if (arguments.out.empty()) throw CLI::ValidationError("--out", "the file's name is empty");
  const auto description = arguments.files_only ? image::Description{} : description_of(arguments);
  image::Contents contents = image::gather_contents(recipe_of(arguments));
  check_image_output(arguments.out, contents.sources);
  for (const std::filesystem::path& library : contents.unrecorded) {
    fmt::print(stderr, "kubeloop: no Debian or conda package owns {}, so scanners may miss it\n",
               detail::quote(library.string()));
  }
  if (arguments.files_only) return write_image_output(arguments.out, image::tar_of(contents.files));

  const std::string architecture = contents.architecture;
  const image::ImageArchive archive = image::archive_of(std::move(contents), description);
  write_image_output(arguments.out, archive.bytes);
  if (arguments.out == "-") return;
  fmt::print("{}: {} for linux/{}, {:.1f} MB, ID {}\n", detail::printable(arguments.out),
             arguments.tag, architecture, static_cast<double>(archive.bytes.size()) / 1e6,
             archive.id);
}

}  // namespace

void add_image(CLI::App& app) {
  const auto arguments = std::make_shared<ImageArguments>();
  CLI::App& command = *app.add_subcommand(
      "image", "Write a container image of a program, with no container engine");
  command.add_option("PROGRAM", arguments->program, "A Linux program, which is read and never run")
      ->required();
  const CLI::Option* tag = command.add_option(
      "--tag", arguments->tag, "The image's name, such as registry.example.com/site:1.0");
  command.add_option("--out", arguments->out, "The archive to write, or - for standard output")
      ->required();
  command.add_option("--add", arguments->added, "A further file, with the libraries that it needs")
      ->type_name("FILE=/PATH")
      ->allow_extra_args(false);
  command.add_option("--label", arguments->labels, "A label of the image")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false);
  command.add_option("--sysroot", arguments->sysroot, "The system to take libraries from")
      ->capture_default_str();
  command
      .add_flag("--files-only", arguments->files_only,
                "Write a plain tar file of the image's files, for a Containerfile")
      ->excludes("--tag")
      ->excludes("--label");
  command.callback([arguments, tag] {
    if (tag->count() == 0 && !arguments->files_only) throw CLI::RequiredError("--tag");
    run_image(*arguments);
  });
}

}  // namespace kubeloop::command
