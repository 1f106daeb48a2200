// What passes from one process of a trace to the next, by the W3C's Trace Context.
#pragma once

#include <cstdint>
#include <kubeloop/http/headers.hpp>
#include <optional>
#include <string>

namespace kubeloop::detail {

struct TraceId {
  std::uint64_t high = 0;
  std::uint64_t low = 0;

  /// 32 hexadecimal digits.
  [[nodiscard]] std::string to_string() const;
  bool operator==(const TraceId&) const = default;
};

struct TraceContext {
  TraceId trace{};
  std::uint64_t span = 0;
  bool sampled = false;
  /// A caller's `tracestate`, which is only handed on.
  std::string state{};

  [[nodiscard]] std::string traceparent() const;
  bool operator==(const TraceContext&) const = default;
};

/// Empty unless the headers have exactly one valid `traceparent`.
std::optional<TraceContext> read_trace_context(const Headers& headers);
/// Leaves a request alone that has a `traceparent` already.
void write_trace_context(const TraceContext& context, Headers& headers);

/// Decides which traces are recorded.
struct Sampler {
  /// From 0 to 1.
  double ratio = 1;
  bool follows_caller = true;

  /// All processes with the same ratio choose the same traces.
  [[nodiscard]] bool samples(const TraceId& trace, const std::optional<TraceContext>& caller) const;
};

}  // namespace kubeloop::detail
