// What OpenTelemetry's environment variables ask for. Knows no sockets and no files.
#pragma once

#include <kubeloop/base/duration.hpp>
#include <kubeloop/base/log.hpp>
#include <map>

#include "observe/otlp.hpp"
#include "observe/trace_context.hpp"

namespace kubeloop::detail {

struct CollectorSettings {
  /// The URL up to its path, which may hold a password.
  std::string server{};
  /// The path and the query.
  std::string target = "/v1/traces";
  Headers headers{};
  bool gzip = false;
  /// For one request.
  Duration timeout = std::chrono::seconds(10);
  std::string ca_file{};
  std::string certificate_file{};
  std::string key_file{};
};

struct BatchSettings {
  /// How long a span waits for its batch to fill.
  Duration delay = std::chrono::seconds(5);
  /// For one batch, retries included.
  Duration timeout = std::chrono::seconds(30);
  std::size_t most_waiting = 2048;
  std::size_t size = 512;
};

struct TraceSettings {
  CollectorSettings collector{};
  BatchSettings batch{};
  Sampler sampler{};
  SpanLimits limits{};
  /// Whether `traceparent` is read and written.
  bool propagates = true;
  std::map<std::string, std::string> resource{};
};

/// Empty if tracing is off. As the specification demands, a value that cannot be used is warned of
/// and ignored; but tracing stays off if spans would then go where nobody asked for them. No
/// warning repeats a URL or a header.
std::optional<TraceSettings> read_trace_settings(
    const std::map<std::string, std::string>& variables, const Logger& log);

}  // namespace kubeloop::detail
