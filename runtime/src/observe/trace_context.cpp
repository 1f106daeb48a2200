#include "observe/trace_context.hpp"

#include <fmt/core.h>

#include <charconv>
#include <cmath>

namespace kubeloop::detail {
namespace {

/// What the standard asks every process to hand on.
constexpr std::size_t longest_trace_state = 512;

std::optional<std::uint64_t> lower_hex_number(std::string_view digits) {
  if (digits.find_first_not_of("0123456789abcdef") != std::string_view::npos) return std::nullopt;
  std::uint64_t number = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), number, 16);
  return number;
}

/// As in 00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01.
std::optional<TraceContext> parse_traceparent(std::string_view text) {
  constexpr std::size_t length = 55;
  if (text.size() < length || text[2] != '-' || text[35] != '-' || text[52] != '-') {
    return std::nullopt;
  }
  const auto version = lower_hex_number(text.substr(0, 2));
  const auto high = lower_hex_number(text.substr(3, 16));
  const auto low = lower_hex_number(text.substr(19, 16));
  const auto span = lower_hex_number(text.substr(36, 16));
  const auto flags = lower_hex_number(text.substr(53, 2));
  if (!version || !high || !low || !span || !flags) return std::nullopt;
  if (*version == 0xff || (*high | *low) == 0 || *span == 0) return std::nullopt;
  // Only a later version may have more fields.
  if (text.size() > length && (*version == 0 || text[length] != '-')) return std::nullopt;
  return TraceContext{.trace = {*high, *low}, .span = *span, .sampled = (*flags & 1U) != 0};
}

}  // namespace

std::string TraceId::to_string() const { return fmt::format("{:016x}{:016x}", high, low); }

std::string TraceContext::traceparent() const {
  return fmt::format("00-{}-{:016x}-{}", trace.to_string(), span, sampled ? "01" : "00");
}

std::optional<TraceContext> read_trace_context(const Headers& headers) {
  const std::vector<std::string_view> parents = headers.get_all("traceparent");
  if (parents.size() != 1) return std::nullopt;
  std::optional<TraceContext> context = parse_traceparent(parents.front());
  if (!context) return std::nullopt;
  for (const std::string_view part : headers.get_all("tracestate")) {
    if (!context->state.empty()) context->state += ',';
    context->state += part;
  }
  if (context->state.size() > longest_trace_state) {
    // Whole entries go, the oldest first.
    const std::size_t comma = context->state.rfind(',', longest_trace_state);
    context->state = context->state.substr(0, comma == std::string::npos ? 0 : comma);
  }
  return context;
}

void write_trace_context(const TraceContext& context, Headers& headers) {
  if (headers.get("traceparent")) return;
  headers.add("traceparent", context.traceparent());
  if (!context.state.empty()) headers.set("tracestate", context.state);
}

bool Sampler::samples(const TraceId& trace, const std::optional<TraceContext>& caller) const {
  if (caller && follows_caller) return caller->sampled;
  // The standard promises randomness for these bits only.
  constexpr std::uint64_t range = std::uint64_t{1} << 56U;
  const auto kept = static_cast<std::uint64_t>(std::llround(ratio * static_cast<double>(range)));
  return trace.low % range >= range - kept;
}

}  // namespace kubeloop::detail
