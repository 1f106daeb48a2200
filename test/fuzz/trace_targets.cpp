// What tracing reads: a caller's headers, OpenTelemetry's variables and a collector's reply.
#include <algorithm>
#include <tuple>

#include "base/split.hpp"
#include "base/utf8.hpp"
#include "fuzz/target.hpp"
#include "observe/trace_settings.hpp"

namespace kubeloop::fuzz {
namespace {

void fuzz_trace_headers(std::string_view input) {
  const auto [parent, state] = split_line(input);
  Headers headers;
  try {
    headers.add("traceparent", parent);
    headers.add("tracestate", state);
  } catch (const InvalidArgument&) {
    return;
  }
  const auto context = detail::read_trace_context(headers);
  if (!context) return;
  Headers passed;
  detail::write_trace_context(*context, passed);
  require(detail::read_trace_context(passed) == context, "a context that is passed on reads back");
}

void fuzz_trace_variables(std::string_view input) {
  std::map<std::string, std::string> variables;
  for (const std::string_view line : detail::split(input, '\n')) {
    const std::size_t space = std::min(line.find(' '), line.size());
    variables.emplace("OTEL_" + std::string(line.substr(0, space)), line.substr(space));
  }
  const auto settings = detail::read_trace_settings(variables, Logger(nullptr));
  if (!settings) return;
  require(settings->collector.target.starts_with('/'), "the target is a path");
  require(settings->batch.size > 0 && settings->batch.size <= settings->batch.most_waiting,
          "a batch fits the queue");
  require(settings->sampler.ratio >= 0 && settings->sampler.ratio <= 1, "a ratio is from 0 to 1");
}

void fuzz_trace(std::string_view input) {
  fuzz_trace_headers(input);
  fuzz_trace_variables(input);
  std::ignore = detail::rejected_spans(input);
  require(detail::is_utf8(detail::span_text(input, 5)), "a span's text is UTF-8");
}

Texts trace_seeds() {
  return {
      "00-0123456789abcdef0123456789abcdef-0123456789abcdef-01\na=1,b=2",
      "EXPORTER_OTLP_ENDPOINT https://me:word@[::1]:4318/a?b\nEXPORTER_OTLP_HEADERS a=b%20c,d=\n"
      "TRACES_SAMPLER parentbased_traceidratio\nTRACES_SAMPLER_ARG 1e-3\nPROPAGATORS none,b3\n"
      "BSP_MAX_QUEUE_SIZE 7\nBSP_EXPORT_TIMEOUT 0\nRESOURCE_ATTRIBUTES a=%C3",
      "\x0a\x05\x08\x01\x12\x01!"};
}

}  // namespace

std::vector<Target> trace_targets() {
  return {{"trace", fuzz_trace, trace_seeds, "EXPORTER_OTLP_TRACES_ENDPOINT TRACES_EXPORTER otlp"}};
}

}  // namespace kubeloop::fuzz
