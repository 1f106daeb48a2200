#pragma once

#include <atomic>
#include <kubeloop/http/server.hpp>
#include <kubeloop/webhook/webhook_options.hpp>

#include "observe/serving_certificate.hpp"

namespace kubeloop::detail {

class CertificateKeeper;

/// The bind address, with its default filled in.
std::string webhook_address(const WebhookServerOptions& options);

/// The webhooks' TLS port, from the first connection to the last answer.
class WebhookListener {
 public:
  /// The manager's own check in /readyz.
  static constexpr const char* check_name = "webhooks";

  /// Listens at once, and logs where. Null if the options ask for no listener. Throws Error.
  /// The certificate comes from `keeper`, or if that is null from the options' folder.
  static std::unique_ptr<WebhookListener> open(const Loop& loop,
                                               std::shared_ptr<RoundTripper> service,
                                               const WebhookServerOptions& options,
                                               std::shared_ptr<CertificateKeeper> keeper,
                                               const Logger& log);

  /// Serves, and keeps the certificate up to date, until it is cancelled.
  Task<> run();
  /// Fails unless it runs, has not been stopped, and has a certificate that a keeper finds trusted.
  /// For any thread, and any time.
  [[nodiscard]] std::function<void()> readiness_check() const;
  /// Starts the shutdown delay.
  void stop();
  /// Waits out the delay, and then up to `grace` for the requests that are under way.
  Task<> drain(Duration grace);

 private:
  class Traffic;

  WebhookListener(Loop loop, const WebhookServerOptions& options,
                  std::shared_ptr<CertificateKeeper> keeper, Logger log);

  Loop loop_;
  Logger log_;
  Duration shutdown_delay_;
  std::shared_ptr<CertificateKeeper> keeper_;
  CertificateFiles files_;
  TlsIdentity identity_;
  std::shared_ptr<Traffic> traffic_;
  std::unique_ptr<HttpServer> server_;
  std::shared_ptr<std::atomic<bool>> ready_ = std::make_shared<std::atomic<bool>>(false);
  std::optional<TimePoint> serves_until_;
};

}  // namespace kubeloop::detail
