// Finding a cluster's settings. These functions read files, run no plugin and throw ConfigError.
#pragma once

#include <filesystem>
#include <kubeloop/base/log.hpp>
#include <kubeloop/config/cluster_config.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kubeloop {

struct ConfigOptions {
  /// The one file to read, as with kubectl's `--kubeconfig`.
  std::filesystem::path kubeconfig{};
  /// Instead of the kubeconfig's `current-context`.
  std::string context{};
  /// Instead of the context's or the pod's namespace.
  std::string namespace_{};
  /// Stands in for the process's environment, here and in the result.
  std::optional<Environment> environment{};
  /// Where a pod's token, CA and namespace are mounted.
  std::filesystem::path service_account_directory = "/var/run/secrets/kubernetes.io/serviceaccount";
  /// Hears of settings that are passed over.
  Logger log{};
};

/// Uses the first of these that is there: `options.kubeconfig`; the files in KUBECONFIG, merged;
/// the pod's service account, unless a context is named; `~/.kube/config`. In a pod, a kubeconfig
/// that selects no context also leads to the service account.
ClusterConfig load_config(const ConfigOptions& options = {});

/// The settings of the pod that this process runs in. No kubeconfig is read.
ClusterConfig in_cluster_config(const ConfigOptions& options = {});

struct KubeconfigContext {
  std::string name{};
  std::string cluster{};
  std::string user{};
  std::string namespace_{};
  bool current = false;
};

/// The contexts that `load_config` can be asked for, by name. Empty if there is no kubeconfig.
std::vector<KubeconfigContext> list_contexts(const ConfigOptions& options = {});

/// Whoever writes a kubeconfig can make it run programs and send local files to a server of their
/// own. Allow these only for text that you trust as you trust your own code.
struct KubeconfigTextOptions {
  std::string context{};
  std::string namespace_{};
  bool allow_exec_plugins = false;
  bool allow_auth_providers = false;
  /// Relative paths then start at the working directory.
  bool allow_file_references = false;
  /// Hears of settings that are passed over.
  Logger log{};
};

/// Settings from a kubeconfig's text, such as one kept in a Secret. It never falls back to the
/// pod's or the user's own settings.
ClusterConfig parse_kubeconfig(std::string_view text, const KubeconfigTextOptions& options = {});

}  // namespace kubeloop
