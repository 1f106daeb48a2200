#pragma once

#include <kubeloop/base/duration.hpp>
#include <map>
#include <string>

namespace kubeloop {

/// What a manager serves and warns of. An address is "127.0.0.1:8080", "[::1]:8080", or ":8080" for
/// every interface. Port 0 is any free one. An empty address or "0" opens no listener.
struct ObserveOptions {
  /// For /metrics.
  std::string metrics_address{};
  /// Serves that address over TLS, and only to bearer tokens that the cluster allows to `get` the
  /// path.
  bool metrics_secure = true;
  /// Holds the certificate and key, which may change at any time. Empty means a self-signed pair.
  std::string metrics_certificate_folder{};
  /// `metrics_certificate_name` and `metrics_key_name` are the PEM files in that folder. The
  /// defaults are the keys of a TLS Secret.
  std::string metrics_certificate_name = "tls.crt";
  std::string metrics_key_name = "tls.key";
  /// Serves /debug/controllers beside /metrics.
  bool debug_endpoint = false;
  /// For /healthz and /readyz, over plain HTTP.
  std::string health_address{};
  /// A reconcile that runs for this long without suspending is reported. Zero means never.
  Duration blocked_loop_warning = std::chrono::seconds(1);
  /// A reconcile that has not ended after this long, or soon after its timeout, is reported. Zero
  /// means never.
  Duration hung_reconcile_warning = std::chrono::minutes(1);
  /// OpenTelemetry's variables by name. Traces are sent only if these ask for it, as with
  /// OTEL_EXPORTER_OTLP_ENDPOINT. `run_operator` puts `tracing_environment()` over them, and the
  /// test harness ignores them.
  std::map<std::string, std::string> tracing{};
};

/// The variables of this process whose names begin with OTEL_, for `ObserveOptions::tracing`.
std::map<std::string, std::string> tracing_environment();

}  // namespace kubeloop
