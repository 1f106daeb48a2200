#pragma once

#include <kubeloop/config/cluster_config.hpp>
#include <kubeloop/http/transport.hpp>

namespace kubeloop::detail {

/// An OpenID Connect provider, as one client sees it. Failures are Errors that hold no token.
class IdentityProvider {
 public:
  /// Throws ConfigError if the settings lack something.
  IdentityProvider(Loop loop, const AuthProviderSettings& settings, Environment environment);

  [[nodiscard]] const std::string& issuer() const { return issuer_; }

  Task<std::string> find_token_endpoint();

  /// Gives the kubeconfig's `id-token`, and its `refresh-token` if the provider replaced that.
  Task<AuthProviderSettings> refresh(std::string endpoint, std::string refresh_token);

 private:
  struct Reply {
    int status = 0;
    std::string location{};
    std::string body{};
  };

  Task<Reply> fetch(std::string url, HttpRequest request);
  Task<Reply> post_form(std::string url, std::string form, std::string authorization);

  Loop loop_;
  std::string issuer_;
  std::string client_id_;
  std::string client_secret_;
  PemSource authority_;
  Environment environment_;
};

}  // namespace kubeloop::detail
