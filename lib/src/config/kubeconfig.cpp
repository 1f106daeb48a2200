#include <fmt/core.h>
#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <boost/url/parse.hpp>
#include <kubeloop/config/kubeconfig.hpp>

#include "base/ascii.hpp"
#include "base/quote.hpp"
#include "config/credential_file.hpp"
#include "config/environment.hpp"
#include "config/resolve_context.hpp"

namespace kubeloop {
namespace {

/// False only if the path surely names nothing, so that any other trouble is reported on reading.
bool config_file_exists(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::status(path, ignored).type() != std::filesystem::file_type::not_found;
}

std::string home_in_password_database() {
  std::vector<char> buffer(16384);
  passwd entry{};
  passwd* found = nullptr;
  getpwuid_r(getuid(), &entry, buffer.data(), buffer.size(), &found);
  return found == nullptr ? "" : found->pw_dir;
}

bool is_readable_file(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored) && access(path.c_str(), R_OK) == 0;
}

/// The places where settings can be, and a record of those that had none.
class ConfigSearch {
 public:
  explicit ConfigSearch(const ConfigOptions& options)
      : options_(options), environment_(detail::environment_or_own(options.environment)) {}

  [[nodiscard]] bool kubeconfig_is_named() const {
    return !options_.kubeconfig.empty() || !variable("KUBECONFIG").empty();
  }

  detail::MergedKubeconfig read_kubeconfigs() {
    detail::MergedKubeconfig merged;
    for (const std::string& file : kubeconfig_files()) {
      const bool wanted = !options_.kubeconfig.empty() || config_file_exists(file);
      if (wanted) merged.add_file(file);
      looked_at_ += fmt::format("\n  {}: {}", detail::quote(file),
                                wanted ? "defines no context" : "no such file");
    }
    return merged;
  }

  /// Empty in a pod that has a service account.
  [[nodiscard]] std::string why_not_in_pod() const {
    if (variable("KUBERNETES_SERVICE_HOST").empty() ||
        variable("KUBERNETES_SERVICE_PORT").empty()) {
      return "KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT are not both set";
    }
    if (!config_file_exists(pod_file("token"))) {
      return detail::quote(pod_file("token").string()) +
             " is missing; check the pod's automountServiceAccountToken";
    }
    return {};
  }
  [[nodiscard]] bool in_pod() const { return why_not_in_pod().empty(); }

  [[nodiscard]] ClusterConfig pod_config() const {
    std::string host = variable("KUBERNETES_SERVICE_HOST");
    if (host.find(':') != std::string::npos && !host.starts_with('[')) host = '[' + host + ']';
    return completed(
        {.server = fmt::format("https://{}:{}", host, variable("KUBERNETES_SERVICE_PORT")),
         .namespace_ = options_.namespace_,
         .tls = {.certificate_authority = {.file = pod_authority()}},
         .credentials = {.token_file = pod_file("token")}});
  }

  /// In a pod, kubectl takes ~/.kube/config and controller-runtime the service account. Where those
  /// are two clusters, either choice would send someone's writes to the wrong one.
  void refuse_other_cluster_at_home() {
    for (const std::string& file : kubeconfig_files()) {
      // An image's HOME is often closed to the user that its pod runs as.
      if (!is_readable_file(file)) continue;
      const std::string doubt = why_not_pods_cluster(file);
      if (doubt.empty()) continue;
      throw ConfigError(fmt::format(
          "cannot tell which cluster is meant: this pod has a service account, and {}. Set "
          "KUBECONFIG to that file to use it, or to /dev/null to use the service account",
          doubt));
    }
  }

  [[nodiscard]] ClusterConfig completed(ClusterConfig config) const {
    if (config.namespace_.empty() && in_pod()) config.namespace_ = pod_namespace();
    if (config.namespace_.empty()) config.namespace_ = "default";
    config.environment = options_.environment;
    return config;
  }

  [[noreturn]] void fail() const {
    throw ConfigError(fmt::format(
        "found no cluster to connect to. Set KUBECONFIG to a kubeconfig file. Looked at:{}\n"
        "  the pod's service account: {}",
        looked_at_, in_pod() ? "not used, since a context was named" : why_not_in_pod()));
  }

 private:
  [[nodiscard]] std::string variable(const std::string& name) const {
    return detail::variable(environment_, name);
  }

  std::vector<std::string> kubeconfig_files() {
    if (!options_.kubeconfig.empty()) return {options_.kubeconfig.string()};
    if (kubeconfig_is_named()) return detail::split_variable(variable("KUBECONFIG"), ':');
    looked_at_ += "\n  KUBECONFIG: not set";
    std::string home = variable("HOME");
    if (home.empty() && !options_.environment) home = home_in_password_database();
    if (!home.empty()) return {(std::filesystem::path(home) / ".kube/config").string()};
    looked_at_ += "\n  ~/.kube/config: HOME is not set";
    return {};
  }

  /// Empty if the kubeconfig selects no cluster, or the one that this pod runs in.
  [[nodiscard]] std::string why_not_pods_cluster(const std::string& file) const {
    try {
      detail::MergedKubeconfig merged;
      merged.add_file(file);
      if (merged.current_context.empty() || is_pods_server(detail::current_server(merged))) {
        return {};
      }
      return fmt::format("{} selects the context {}, which has another server", detail::quote(file),
                         detail::quote(merged.current_context));
    } catch (const ConfigError& error) {
      return fmt::format("{} cannot be used ({})", detail::quote(file), error.what());
    }
  }

  [[nodiscard]] bool is_pods_server(const std::string& server) const {
    constexpr std::array<std::string_view, 3> service_names{
        "kubernetes.default", "kubernetes.default.svc", "kubernetes.default.svc.cluster.local"};
    const auto url = boost::urls::parse_uri(server);
    if (!url || !url->segments().empty()) return false;
    const std::string host = detail::to_lower(url->host_address());
    const std::string port = url->has_port() ? std::string(url->port()) : "443";
    return std::ranges::count(service_names, host) > 0 ||
           (host == variable("KUBERNETES_SERVICE_HOST") &&
            port == variable("KUBERNETES_SERVICE_PORT"));
  }

  [[nodiscard]] std::filesystem::path pod_file(std::string_view name) const {
    return options_.service_account_directory / name;
  }

  [[nodiscard]] std::filesystem::path pod_authority() const {
    std::string problem = "ca.crt holds no certificate";
    try {
      const std::string pem = detail::read_credential_file(pod_file("ca.crt"), "pod's CA");
      if (pem.find("BEGIN CERTIFICATE") != std::string::npos) return pod_file("ca.crt");
    } catch (const ConfigError& error) {
      problem = error.what();
    }
    options_.log.warning("the API server is verified against the system's roots",
                         {{"reason", problem}});
    return {};
  }

  [[nodiscard]] std::string pod_namespace() const {
    if (std::string name = variable("POD_NAMESPACE"); !name.empty()) return name;
    try {
      return detail::trimmed_setting(
          detail::read_credential_file(pod_file("namespace"), "pod's namespace"));
    } catch (const ConfigError& error) {
      options_.log.warning("the namespace is \"default\"", {{"reason", error.what()}});
      return {};
    }
  }

  const ConfigOptions& options_;
  Environment environment_;
  std::string looked_at_;
};

}  // namespace

ClusterConfig load_config(const ConfigOptions& options) {
  ConfigSearch search(options);
  const bool pod_will_do = options.context.empty() && search.in_pod();
  if (pod_will_do && !search.kubeconfig_is_named()) {
    search.refuse_other_cluster_at_home();
    return search.pod_config();
  }

  const detail::MergedKubeconfig merged = search.read_kubeconfigs();
  if (pod_will_do && merged.current_context.empty()) {
    options.log.warning("the kubeconfig selects no context, so the pod's service account is used");
    return search.pod_config();
  }
  if (merged.contexts.empty()) search.fail();
  return search.completed(detail::resolve_context(merged, {.context = options.context,
                                                           .namespace_ = options.namespace_,
                                                           .allow_exec_plugins = true,
                                                           .allow_auth_providers = true,
                                                           .allow_file_references = true,
                                                           .log = options.log}));
}

ClusterConfig in_cluster_config(const ConfigOptions& options) {
  const ConfigSearch search(options);
  if (!search.in_pod()) {
    throw ConfigError("cannot use the pod's service account: " + search.why_not_in_pod());
  }
  return search.pod_config();
}

std::vector<KubeconfigContext> list_contexts(const ConfigOptions& options) {
  const detail::MergedKubeconfig merged = ConfigSearch(options).read_kubeconfigs();
  std::vector<KubeconfigContext> contexts;
  for (const auto& [name, entry] : merged.contexts) {
    try {
      contexts.push_back(detail::describe_context(merged, name));
    } catch (const ConfigError& error) {
      options.log.warning("a context is left out", {{"reason", error.what()}});
    }
  }
  return contexts;
}

ClusterConfig parse_kubeconfig(std::string_view text, const KubeconfigTextOptions& options) {
  detail::MergedKubeconfig merged;
  merged.add_text(text);
  ClusterConfig config = detail::resolve_context(merged, options);
  if (config.namespace_.empty()) config.namespace_ = "default";
  return config;
}

}  // namespace kubeloop
