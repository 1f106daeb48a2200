#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "elf_file.hpp"
#include "system_root.hpp"

namespace kubeloop::image {

/// A program or a library that has been read.
struct Binary {
  /// Throws Error, which names the path.
  Binary(std::filesystem::path path, std::string content);

  /// With no symbolic link in it.
  std::filesystem::path source;
  ElfFile elf;
  /// Without the paths of its build.
  std::string bytes;
};

/// The shared libraries of some programs. It looks for them where glibc's loader would, but runs
/// nothing, so the programs may be of another architecture.
class LibrarySet {
 public:
  /// `library_path` is written as LD_LIBRARY_PATH is.
  LibrarySet(SystemRoot root, std::string library_path);

  /// Adds all that a program needs. For a library, which the first program is taken to open, it
  /// adds what that lacks. Throws Error if one is missing or too old, or if a name is taken.
  void add_needs_of(const Binary& binary);

  /// By the name that is asked for. Loaders are among them.
  [[nodiscard]] const std::map<std::string, Binary>& libraries() const { return libraries_; }
  /// The paths by which programs name their loaders.
  [[nodiscard]] const std::set<std::filesystem::path>& loaders() const { return loaders_; }

 private:
  using Folders = std::vector<std::filesystem::path>;

  /// A file whose needs are yet to be found.
  struct Seeker {
    const Binary* binary = nullptr;
    std::filesystem::path origin{};
    /// The RPATHs of the files through which it was loaded.
    Folders inherited{};
  };

  void add_loader_of(const Binary& program);
  void add_configured_folders(const std::filesystem::path& file,
                              std::set<std::filesystem::path>& seen);
  [[nodiscard]] Folders folders_in(const std::string& list, const Seeker& seeker) const;
  [[nodiscard]] Folders rpath_of(const Seeker& seeker) const;
  [[nodiscard]] Folders search_order_of(const Seeker& seeker) const;
  std::optional<Seeker> find(const std::string& name, const Folders& folders,
                             const std::string& architecture);
  void check_versions(const Binary& binary) const;

  SystemRoot root_;
  std::string library_path_;
  Folders system_folders_;
  std::map<std::string, Binary> libraries_;
  std::set<std::filesystem::path> loaders_;
};

}  // namespace kubeloop::image
