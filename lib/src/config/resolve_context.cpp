#include "config/resolve_context.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/ascii.hpp"
#include "base/quote.hpp"
#include "config/check_config.hpp"
#include "config/environment.hpp"

namespace kubeloop::detail {
namespace {

std::string kubeconfig_names(const KubeconfigEntries& entries) {
  constexpr std::size_t most = 20;
  if (entries.empty()) return "none";
  std::string names;
  std::size_t count = 0;
  for (const auto& [name, entry] : entries) {
    if (++count > most) return fmt::format("{} and {} more", names, entries.size() - most);
    names += (names.empty() ? "" : ", ") + quote(name);
  }
  return names;
}

/// Reads the fields of one cluster or user.
class KubeconfigEntryReader {
 public:
  KubeconfigEntryReader(const KubeconfigEntry& entry, const KubeconfigTextOptions& options)
      : fields_(entry.body), file_(entry.file), options_(options) {}

  /// All but what needs https.
  void read_address(ClusterConfig& config) const {
    config.server = trimmed_setting(fields_.text("server"));
    if (config.server.empty()) throw ConfigError("it has no server");
    if (config.server.find("://") == std::string::npos) config.server.insert(0, "http://");
    config.proxy_url = fields_.text("proxy-url");
    config.disable_compression = fields_.flag("disable-compression");
  }

  [[nodiscard]] ServerTrust trust() const {
    ServerTrust trust{.certificate_authority = pem("certificate-authority"),
                      .server_name = fields_.text("tls-server-name"),
                      .insecure_skip_verify = fields_.flag("insecure-skip-tls-verify")};
    check_trust(trust);
    return trust;
  }

  [[nodiscard]] std::string exec_extension() const {
    for (const SettingsReader& item : fields_.maps("extensions")) {
      if (item.text("name") == "client.authentication.k8s.io/exec" && item.has("extension")) {
        return write_json(item.value("extension"));
      }
    }
    return {};
  }

  [[nodiscard]] Impersonation impersonation() const {
    Impersonation wanted{.user = fields_.text("as"),
                         .uid = fields_.text("as-uid"),
                         .groups = fields_.texts("as-groups")};
    const SettingsReader extra = fields_.map("as-user-extra");
    for (const std::string& key : extra.keys()) wanted.extra[key] = extra.texts(key);
    check_impersonation(wanted);
    return wanted;
  }

  [[nodiscard]] Credentials credentials(const std::string& user) const {
    Credentials found{.token = trimmed_setting(fields_.text("token")),
                      .token_file = path("tokenFile"),
                      .client_certificate = pem("client-certificate"),
                      .username = fields_.text("username"),
                      .password = fields_.text("password")};
    if (!found.client_certificate.empty()) found.client_key = pem("client-key");
    if (fields_.has("exec")) found.exec = exec_plugin();
    if (fields_.has("auth-provider")) found.auth_provider = auth_provider(user);
    check_credentials(found);
    return found;
  }

  [[nodiscard]] bool has_credentials() const {
    return std::ranges::any_of(fields_.keys(), [this](const std::string& key) {
      return !key.starts_with("as") && key != "extensions" && fields_.has(key);
    });
  }

 private:
  static void require(bool allowed, std::string_view what, std::string_view option) {
    if (allowed) return;
    throw ConfigError(
        fmt::format("{}, which a kubeconfig given as text may not. If you trust its author, set {}",
                    what, option));
  }

  /// As in kubectl, ".." is resolved in the text, before any symbolic link is followed.
  [[nodiscard]] std::filesystem::path beside_file(const std::filesystem::path& given) const {
    if (given.is_absolute()) return given;
    return std::filesystem::absolute(file_.parent_path() / given).lexically_normal();
  }

  [[nodiscard]] std::filesystem::path path(const std::string& key) const {
    const std::string given = fields_.text(key);
    if (given.empty()) return {};
    require(options_.allow_file_references, key + " names a file", "allow_file_references");
    return beside_file(given);
  }

  [[nodiscard]] PemSource pem(const std::string& key) const {
    return {.data = fields_.base64(key + "-data"), .file = path(key)};
  }

  static InteractiveMode interactive_mode(const SettingsReader& exec) {
    const std::string mode = exec.text("interactiveMode");
    if (mode == "Never") return InteractiveMode::never;
    if (mode == "Always") return InteractiveMode::always;
    if (mode == "IfAvailable" || (mode.empty() && exec.text("apiVersion") != exec_api_v1)) {
      return InteractiveMode::if_available;
    }
    throw ConfigError("exec.interactiveMode must be Never, IfAvailable or Always");
  }

  [[nodiscard]] ExecPlugin exec_plugin() const {
    require(options_.allow_exec_plugins, "exec runs a program", "allow_exec_plugins");
    const SettingsReader exec = fields_.map("exec");
    ExecPlugin plugin{.command = exec.text("command"),
                      .args = exec.texts("args"),
                      .api_version = exec.text("apiVersion"),
                      .interactive_mode = interactive_mode(exec),
                      .install_hint = exec.text("installHint"),
                      .provide_cluster_info = exec.flag("provideClusterInfo")};
    if (plugin.command.find('/') != std::string::npos) plugin.command = beside_file(plugin.command);
    for (const SettingsReader& item : exec.maps("env")) {
      plugin.env[item.text("name")] = item.text("value");
    }
    return plugin;
  }

  [[nodiscard]] AuthProviderConfig auth_provider(const std::string& user) const {
    require(options_.allow_auth_providers, "auth-provider calls other servers",
            "allow_auth_providers");
    AuthProviderConfig provider{.name = fields_.map("auth-provider").text("name"),
                                .settings = auth_provider_settings(fields_),
                                .kubeconfig = file_,
                                .user = user};
    if (!variable(provider.settings, "idp-certificate-authority").empty()) {
      require(options_.allow_file_references, "idp-certificate-authority names a file",
              "allow_file_references");
    }
    return provider;
  }

  SettingsReader fields_;
  const std::filesystem::path& file_;
  const KubeconfigTextOptions& options_;
};

/// Calls `read`, and names the entry in its failure.
template <class Read>
auto within_kubeconfig_entry(const KubeconfigEntry& entry, Read read) {
  try {
    return read();
  } catch (const ConfigError& error) {
    throw ConfigError(fmt::format("cannot use {}: {}", entry.description, error.what()));
  }
}

KubeconfigContext selected_context(const MergedKubeconfig& merged, const std::string& wanted) {
  const std::string& name = wanted.empty() ? merged.current_context : wanted;
  if (merged.contexts.contains(name)) return describe_context(merged, name);
  const std::string known = kubeconfig_names(merged.contexts);
  if (name.empty()) {
    throw ConfigError(merged.description +
                      " has no current-context. Name one of its contexts, or run "
                      "`kubectl config use-context`. It has: " +
                      known);
  }
  throw ConfigError(
      fmt::format("{} has no context {}. It has: {}", merged.description, quote(name), known));
}

const KubeconfigEntry& cluster_entry(const MergedKubeconfig& merged,
                                     const KubeconfigContext& context) {
  const auto cluster = merged.clusters.find(context.cluster);
  if (cluster != merged.clusters.end()) return cluster->second;
  throw ConfigError(fmt::format("cannot use {}: there is no cluster {}. The kubeconfig has: {}",
                                merged.contexts.at(context.name).description,
                                quote(context.cluster), kubeconfig_names(merged.clusters)));
}

bool is_https_server(const std::string& server) { return to_lower(server).starts_with("https:"); }

void read_kubeconfig_user(ClusterConfig& config, const KubeconfigEntry& user,
                          const std::string& name, const KubeconfigTextOptions& options) {
  const KubeconfigEntryReader reader(user, options);
  config.impersonate = reader.impersonation();
  if (is_https_server(config.server)) {
    config.credentials = reader.credentials(name);
  } else if (reader.has_credentials()) {
    options.log.warning("credentials are not sent, since the server's URL is not https",
                        {{"user", name}});
  }
}

}  // namespace

AuthProviderSettings auth_provider_settings(const SettingsReader& user) {
  const SettingsReader config = user.map("auth-provider").map("config");
  AuthProviderSettings settings;
  for (const std::string& key : config.keys()) settings[key] = config.text(key);
  return settings;
}

KubeconfigContext describe_context(const MergedKubeconfig& merged, const std::string& name) {
  const KubeconfigEntry& entry = merged.contexts.at(name);
  return within_kubeconfig_entry(entry, [&] {
    const SettingsReader fields(entry.body);
    return KubeconfigContext{.name = name,
                             .cluster = fields.text("cluster"),
                             .user = fields.text("user"),
                             .namespace_ = fields.text("namespace"),
                             .current = name == merged.current_context};
  });
}

std::string current_server(const MergedKubeconfig& merged) {
  const KubeconfigContext context = selected_context(merged, "");
  const KubeconfigEntry& cluster = cluster_entry(merged, context);
  return within_kubeconfig_entry(cluster,
                                 [&] { return SettingsReader(cluster.body).text("server"); });
}

ClusterConfig resolve_context(const MergedKubeconfig& merged,
                              const KubeconfigTextOptions& options) {
  const KubeconfigContext context = selected_context(merged, options.context);
  const KubeconfigEntry& cluster = cluster_entry(merged, context);

  ClusterConfig config;
  config.namespace_ = options.namespace_.empty() ? context.namespace_ : options.namespace_;
  std::string extension = within_kubeconfig_entry(cluster, [&] {
    const KubeconfigEntryReader reader(cluster, options);
    reader.read_address(config);
    if (is_https_server(config.server)) config.tls = reader.trust();
    return reader.exec_extension();
  });

  if (const auto user = merged.users.find(context.user); user != merged.users.end()) {
    within_kubeconfig_entry(
        user->second, [&] { read_kubeconfig_user(config, user->second, context.user, options); });
  } else if (!context.user.empty()) {
    options.log.warning("the kubeconfig does not define the context's user: requests are anonymous",
                        {{"context", context.name}, {"user", context.user}});
  }
  if (config.credentials.exec) config.credentials.exec->cluster_extension = std::move(extension);
  return config;
}

}  // namespace kubeloop::detail
