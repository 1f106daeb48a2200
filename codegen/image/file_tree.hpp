#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>

namespace kubeloop::image {

struct TreeEntry {
  enum class Kind : std::uint8_t { folder, file, link };

  Kind kind = Kind::file;
  /// A file's bytes, or where a link leads.
  std::string content{};
  unsigned mode = 0644;
};

/// Files in memory, all of them root's.
class FileTree {
 public:
  /// Also makes the folders above it. A link on the way is followed. Throws Error if the place is
  /// taken, or if a file is on the way.
  void add(const std::filesystem::path& path, TreeEntry entry);
  void add_file(const std::filesystem::path& path, std::string content);
  /// The link is stored as a relative one, so that it holds wherever the tree is unpacked.
  void add_link(const std::filesystem::path& path, const std::filesystem::path& target);

  [[nodiscard]] bool has(const std::filesystem::path& path) const;

  /// Moves a file to a tree of its own.
  FileTree split_off(const std::filesystem::path& path);

  /// By paths with no leading slash, so a folder comes before what it holds.
  [[nodiscard]] const std::map<std::string, TreeEntry>& entries() const { return entries_; }

 private:
  /// The key of `path`, whose last part is not followed.
  [[nodiscard]] std::filesystem::path place_of(const std::filesystem::path& path) const;

  std::map<std::string, TreeEntry> entries_;
};

}  // namespace kubeloop::image
