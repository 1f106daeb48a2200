#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace kubeloop::image {

/// Of any file that is read for an image.
inline constexpr std::size_t largest_file = std::size_t{2} << 30U;

/// The system whose libraries and packages go into an image: this one, or one in a folder. Every
/// path that it gives is one of this machine.
class SystemRoot {
 public:
  /// Throws Error if there is no such folder.
  explicit SystemRoot(const std::filesystem::path& folder);

  /// Where the system's `path` is.
  [[nodiscard]] std::filesystem::path at(const std::filesystem::path& path) const;
  [[nodiscard]] bool holds(const std::filesystem::path& path) const;

  /// `path` with no symbolic link left, if it exists. Links in the system do not lead out of it.
  [[nodiscard]] std::optional<std::filesystem::path> resolve(
      const std::filesystem::path& path) const;
  /// The same, if it is a regular file.
  [[nodiscard]] std::optional<std::filesystem::path> file(const std::filesystem::path& path) const;
  /// The content of such a file.
  [[nodiscard]] std::optional<std::string> read(const std::filesystem::path& path) const;
  /// The entries of a folder whose names fit a shell's pattern, sorted. None, if it is missing.
  [[nodiscard]] std::vector<std::filesystem::path> list(const std::filesystem::path& folder,
                                                        const std::string& pattern) const;

 private:
  std::filesystem::path folder_;
};

}  // namespace kubeloop::image
