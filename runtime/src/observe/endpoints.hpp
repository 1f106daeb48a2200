#pragma once

#include <kubeloop/client/client.hpp>
#include <kubeloop/http/server.hpp>
#include <kubeloop/observe/metrics.hpp>
#include <kubeloop/observe/observe_options.hpp>
#include <map>

#include "observe/health_checks.hpp"
#include "observe/serving_certificate.hpp"

namespace kubeloop::detail {

struct EndpointContent {
  Metrics metrics{};
  HealthChecks health{"healthz"};
  HealthChecks readiness{"readyz"};
  /// By path. Each gives JSON.
  std::map<std::string, std::function<std::string()>, std::less<>> debug{};
  /// Makes the client that reviews tokens.
  std::function<Client()> client{};
};

/// The listeners that ObserveOptions ask for.
class Endpoints {
 public:
  /// Listens at once, and logs where. Throws Error if it cannot.
  Endpoints(Loop loop, const ObserveOptions& options, EndpointContent content, Logger log);

  /// On `loop`, until it is cancelled.
  Task<> run();

 private:
  void open_metrics(const ObserveOptions& options);
  [[nodiscard]] HttpResponse health_page(std::string_view target) const;
  [[nodiscard]] HttpResponse metrics_page(std::string_view target, bool with_debug) const;
  [[nodiscard]] std::unique_ptr<HttpServer> listen(const std::string& what,
                                                   const std::string& address,
                                                   const std::shared_ptr<RoundTripper>& handler,
                                                   const TlsIdentity& identity) const;

  Loop loop_;
  EndpointContent content_;
  Logger log_;
  std::optional<CertificateFiles> files_;
  TlsIdentity identity_;
  std::unique_ptr<HttpServer> health_;
  std::unique_ptr<HttpServer> metrics_;
};

}  // namespace kubeloop::detail
