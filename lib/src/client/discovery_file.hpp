#pragma once

#include <filesystem>
#include <kubeloop/base/duration.hpp>
#include <kubeloop/client/server_resources.hpp>
#include <optional>

namespace kubeloop::detail {

/// One server's resources on disk. Calls block.
class DiscoveryFile {
 public:
  struct Content {
    std::vector<DiscoveredResource> resources{};
    WallTime saved{};
  };

  DiscoveryFile(const std::filesystem::path& cache_directory, std::string_view server);

  /// Empty if the file is missing or damaged.
  [[nodiscard]] std::optional<Content> read() const;
  /// Throws Error.
  void write(const Content& content) const;
  void remove() const;

 private:
  std::filesystem::path path_;
};

}  // namespace kubeloop::detail
