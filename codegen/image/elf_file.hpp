// Linux programs and shared libraries, as the loader sees them. Nothing here runs one, or does I/O.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace kubeloop::image {

/// What must be around a file for it to load.
struct Linkage {
  /// The loader's path. A static program has none, and nor has a library as a rule.
  std::string interpreter{};
  std::vector<std::string> libraries{};
  /// Pairs of a library and a version of its symbols, such as GLIBC_2.34.
  std::set<std::pair<std::string, std::string>> needed_versions{};
  std::set<std::string> defined_versions{};

  bool operator==(const Linkage&) const = default;
};

struct ElfFile {
  /// As images name it, such as "arm64".
  std::string architecture{};
  bool is_program = false;
  Linkage linkage{};
  /// Folders, joined by colons.
  std::optional<std::string> rpath{};
  std::optional<std::string> runpath{};
};

bool is_elf(std::string_view bytes);

/// Nothing, unless `bytes` start as an ELF file of an architecture that images are made for.
std::optional<std::string> architecture_of(std::string_view bytes);

/// Throws DecodeError, whose message goes after the file's name, for anything but a whole program
/// or shared library.
ElfFile read_elf(std::string_view bytes);

/// The file without its RPATH, RUNPATH and debug information, which name folders of the machine
/// that built it. Its symbols and build ID stay, and a file with none of the three stays the same.
std::string without_build_paths(std::string bytes);

}  // namespace kubeloop::image
