#pragma once

#include <cstddef>
#include <kubeloop/config/cluster_config.hpp>
#include <kubeloop/object/json.hpp>

namespace kubeloop::detail {

inline constexpr std::size_t max_kubeconfig_bytes = std::size_t{64} << 20U;

/// The document in a kubeconfig's bytes, whether YAML or JSON. Throws DecodeError.
Json parse_kubeconfig_document(std::string_view bytes);

/// A cluster, user or context. It is looked into only when it is used, so a broken one harms no
/// other.
struct KubeconfigEntry {
  Json body{};
  /// Absolute. Empty for a kubeconfig that was given as text.
  std::filesystem::path file{};
  /// As in `user "dev" in "/home/a/.kube/config"`.
  std::string description{};
};

using KubeconfigEntries = std::map<std::string, KubeconfigEntry>;

/// Kubeconfigs laid over each other: the first to define a name gives its whole entry.
struct MergedKubeconfig {
  /// Both throw ConfigError.
  void add_file(const std::filesystem::path& path);
  void add_text(std::string_view bytes, const std::filesystem::path& file = {});

  KubeconfigEntries clusters{};
  KubeconfigEntries users{};
  KubeconfigEntries contexts{};
  std::string current_context{};
  /// For messages: `the kubeconfig`, and then its files.
  std::string description = "the kubeconfig";
};

}  // namespace kubeloop::detail
