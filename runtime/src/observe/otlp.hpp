// Spans as the messages of OpenTelemetry's protocol, in protobuf.
#pragma once

#include <kubeloop/base/duration.hpp>
#include <kubeloop/observe/span.hpp>
#include <map>
#include <span>
#include <vector>

#include "observe/trace_context.hpp"

namespace kubeloop::detail {

/// With the protocol's numbers.
enum class SpanKind : std::uint8_t { internal = 1, server = 2, client = 3 };

struct SpanLimits {
  std::size_t attributes = 128;
  /// Of an attribute's value.
  std::size_t characters = 1024;
};

struct SpanData {
  TraceContext context{};
  /// 0 for none.
  std::uint64_t parent = 0;
  bool parent_is_remote = false;
  std::string name{};
  SpanKind kind = SpanKind::internal;
  WallTime start{};
  WallTime end{};
  std::vector<std::pair<std::string, AttributeValue>> attributes{};
  std::uint32_t dropped_attributes = 0;
  bool failed = false;
};

/// The first characters of a text, as valid UTF-8. A collector may refuse a whole batch for one
/// string that is not.
std::string span_text(std::string_view text, std::size_t most_characters);

/// A `Span`. Its texts must be valid UTF-8.
std::string encode_span(const SpanData& span);
/// An `ExportTraceServiceRequest`, from what `encode_span` gave.
std::string encode_export_request(const std::map<std::string, std::string>& resource,
                                  std::span<const std::string> spans);
/// How many spans an `ExportTraceServiceResponse` rejects. 0 for bytes that are no such message.
std::size_t rejected_spans(std::string_view response);

}  // namespace kubeloop::detail
