// Where a cluster is, and how to log in to it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <kubeloop/base/duration.hpp>
#include <kubeloop/base/error.hpp>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace kubeloop {

class RoundTripper;
struct AuthProviderContext;

/// Settings are missing, unreadable or contradict each other.
class ConfigError : public Error {
 public:
  using Error::Error;
};

/// An exec plugin or an auth provider gave no credential. The request was not sent.
class CredentialError : public Error {
 public:
  using Error::Error;
};

/// Environment variables by name.
using Environment = std::map<std::string, std::string>;

/// PEM text, given in place as `data` or in a `file`, never both. A file may be replaced while in
/// use.
struct PemSource {
  std::string data{};
  std::filesystem::path file{};

  /// Whether neither is given.
  [[nodiscard]] bool empty() const { return data.empty() && file.empty(); }
};

/// How the server is verified.
struct ServerTrust {
  /// Replaces the system's roots.
  PemSource certificate_authority{};
  /// The name to ask for and verify, if it is not the host in the server's URL.
  std::string server_name{};
  /// Accepts any server, so whoever is in the path can take the credentials.
  bool insecure_skip_verify = false;
};

/// Whether an exec plugin gets standard input, which it can only if that is a terminal.
enum class InteractiveMode : std::uint8_t { never, if_available, always };

/// A program that prints a credential. It is started directly, with no shell.
struct ExecPlugin {
  /// A path, or a name to look for in PATH.
  std::string command{};
  /// Its arguments, without its own name. Each arrives as it is.
  std::vector<std::string> args{};
  /// Added to the environment that the plugin inherits.
  Environment env{};
  /// This, or "client.authentication.k8s.io/v1beta1".
  std::string api_version = "client.authentication.k8s.io/v1";
  /// With `always`, the plugin is not run unless standard input is a terminal.
  InteractiveMode interactive_mode = InteractiveMode::if_available;
  /// Shown when the command is not found.
  std::string install_hint{};
  /// Tells the plugin the server and how it is verified.
  bool provide_cluster_info = false;
  /// JSON text that the plugin gets with that, as `spec.cluster.config`.
  std::string cluster_extension{};
  /// A run that takes longer is ended.
  Duration timeout = std::chrono::minutes(10);
};

/// The `config` of a kubeconfig's `auth-provider`, such as "client-id" and "refresh-token".
using AuthProviderSettings = std::map<std::string, std::string>;

/// A kubeconfig's `auth-provider`.
struct AuthProviderConfig {
  /// "oidc", or a name in `ClusterConfig::auth_providers`.
  std::string name{};
  /// What the provider is made with. They may hold credentials.
  AuthProviderSettings settings{};
  /// Renewed tokens are saved in the file `kubeconfig`, under that `user`. With no file they are
  /// not saved.
  std::filesystem::path kubeconfig{};
  std::string user{};
};

/// Makes the link that logs requests in, in front of `next`. See auth_provider.hpp.
using AuthProviderFactory = std::function<std::shared_ptr<RoundTripper>(
    const AuthProviderContext& context, std::shared_ptr<RoundTripper> next)>;

/// Who the client is. With nothing set it is anonymous.
struct Credentials {
  /// A bearer token.
  std::string token{};
  /// A file with the token, which is read again as it changes. `token` serves only until this could
  /// be read.
  std::filesystem::path token_file{};
  /// The client's certificate, followed by any intermediates.
  PemSource client_certificate{};
  /// The private key of that certificate, not encrypted.
  PemSource client_key{};
  /// `username` and `password` are for basic authentication. Together with a token they are
  /// refused.
  std::string username{};
  std::string password{};
  /// A program that gives the credential. It is not run if there is a token, a password or a
  /// certificate.
  std::optional<ExecPlugin> exec{};
  /// A provider such as OIDC. It is not used if there is a token or a password.
  std::optional<AuthProviderConfig> auth_provider{};
};

/// Whom to act as, like kubectl's `--as`. The client needs the permission `impersonate`.
struct Impersonation {
  /// The user's name. Empty means no impersonation, and all else here needs it.
  std::string user{};
  /// The server takes the user to have this `uid`, these `groups` and these `extra` attributes.
  std::string uid{};
  std::vector<std::string> groups{};
  std::map<std::string, std::vector<std::string>> extra{};
};

/// All that is needed to reach one cluster. `load_config` finds one; it can also be filled by hand.
struct ClusterConfig {
  /// As in "https://10.0.0.1:6443". A path in it comes before the path of every request.
  std::string server{};
  /// For calls that name no namespace.
  std::string namespace_ = "default";
  /// By default the server is verified against the system's authorities.
  ServerTrust tls{};
  /// By default the client is anonymous.
  Credentials credentials{};
  /// By default the client acts as itself.
  Impersonation impersonate{};
  /// An http, https or socks5 URL. If empty, HTTPS_PROXY, HTTP_PROXY and NO_PROXY decide.
  std::string proxy_url{};
  /// Does not ask for gzip, which saves CPU time where the network is quick.
  bool disable_compression = false;
  /// Speaks only HTTP/1.1, as does setting the variable DISABLE_HTTP2.
  bool disable_http2 = false;
  /// Auth providers by name, besides the built-in "oidc".
  std::map<std::string, AuthProviderFactory> auth_providers{};
  /// Stands in for the process's environment, for proxies and exec plugins.
  std::optional<Environment> environment{};
};

}  // namespace kubeloop
