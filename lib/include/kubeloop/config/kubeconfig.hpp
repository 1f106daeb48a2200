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

/// Where to look for settings, and what to override in them. The defaults suit most programs.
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
/// that selects no context also leads to the service account. If nothing is named, and
/// `~/.kube/config` selects another cluster than the pod's, it throws and does not guess.
ClusterConfig load_config(const ConfigOptions& options = {});

/// The settings of the pod that this process runs in. No kubeconfig is read.
ClusterConfig in_cluster_config(const ConfigOptions& options = {});

/// One context of a kubeconfig: its `name`, and the names of its `cluster` and its `user`.
struct KubeconfigContext {
  std::string name{};
  std::string cluster{};
  std::string user{};
  /// Empty if the context names none.
  std::string namespace_{};
  /// Whether it is the kubeconfig's `current-context`.
  bool current = false;
};

/// The contexts that `load_config` can be asked for, by name. Empty if there is no kubeconfig.
std::vector<KubeconfigContext> list_contexts(const ConfigOptions& options = {});

/// Whoever writes a kubeconfig can make it run programs and send local files to a server of their
/// own. Allow these only for text that you trust as you trust your own code.
struct KubeconfigTextOptions {
  /// Instead of the text's `current-context`.
  std::string context{};
  /// Instead of the context's namespace.
  std::string namespace_{};
  /// Unless `allow_exec_plugins` or `allow_auth_providers` is set, a user who logs in that way is
  /// refused with ConfigError.
  bool allow_exec_plugins = false;
  bool allow_auth_providers = false;
  /// Lets the text name files, such as a `tokenFile`. Relative paths then start at the working
  /// directory.
  bool allow_file_references = false;
  /// Hears of settings that are passed over.
  Logger log{};
};

/// Settings from a kubeconfig's text, such as one kept in a Secret. It never falls back to the
/// pod's or the user's own settings.
ClusterConfig parse_kubeconfig(std::string_view text, const KubeconfigTextOptions& options = {});

}  // namespace kubeloop
