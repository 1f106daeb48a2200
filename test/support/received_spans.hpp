// Reads spans back from OTLP's protobuf. test/e2e/traces_test.cpp has OpenTelemetry's own code do
// the same.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <kubeloop/base/duration.hpp>
#include <map>
#include <protozero/pbf_reader.hpp>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace kubeloop::test {

struct ReceivedSpan {
  /// In hexadecimal.
  std::string trace{};
  std::string id{};
  std::string parent{};
  std::string name{};
  WallTime start{};
  WallTime end{};
  std::map<std::string, std::string> attributes{};
  unsigned dropped_attributes = 0;
  bool failed = false;

  [[nodiscard]] std::string traceparent() const { return "00-" + trace + '-' + id + "-01"; }
};

inline std::string hexadecimal_id(const std::string& bytes) {
  std::string digits;
  for (const char byte : bytes) digits += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  return digits;
}

inline std::pair<std::string, std::string> read_span_attribute(protozero::pbf_reader pair) {
  pair.next(1);
  std::string name = pair.get_string();
  pair.next(2);
  protozero::pbf_reader value = pair.get_message();
  value.next();
  if (value.tag() == 1) return {name, value.get_string()};
  if (value.tag() == 2) return {name, value.get_bool() ? "true" : "false"};
  if (value.tag() == 3) return {name, std::to_string(value.get_int64())};
  return {name, fmt::format("{}", value.get_double())};
}

inline ReceivedSpan read_span(const std::string& bytes) {
  ReceivedSpan span;
  protozero::pbf_reader message(bytes);
  const auto time = [&] {
    return WallTime(Duration(static_cast<Duration::rep>(message.get_fixed64())));
  };
  while (message.next()) {
    switch (message.tag()) {
      case 1:
        span.trace = hexadecimal_id(message.get_bytes());
        break;
      case 2:
        span.id = hexadecimal_id(message.get_bytes());
        break;
      case 4:
        span.parent = hexadecimal_id(message.get_bytes());
        break;
      case 5:
        span.name = message.get_string();
        break;
      case 7:
        span.start = time();
        break;
      case 8:
        span.end = time();
        break;
      case 9:
        span.attributes.insert(read_span_attribute(message.get_message()));
        break;
      case 10:
        span.dropped_attributes = message.get_uint32();
        break;
      default:
        span.failed = span.failed || message.tag() == 15;
        message.skip();
    }
  }
  return span;
}

/// In the order in which they ended.
struct ReceivedSpans {
  std::vector<ReceivedSpan> all{};
  /// As they were encoded.
  std::string bytes{};

  void add(const std::vector<std::string>& encoded) {
    for (const std::string& span : encoded) {
      all.push_back(read_span(span));
      bytes += span;
    }
  }

  /// The first of that name.
  [[nodiscard]] const ReceivedSpan& named(std::string_view name) const {
    const auto found = std::ranges::find(all, name, &ReceivedSpan::name);
    if (found == all.end()) throw std::logic_error(fmt::format("no span {} in {}", name, tree()));
    return *found;
  }

  /// The names, as in "root(child, other(grandchild)), next root".
  [[nodiscard]] std::string tree(const std::string& parent = {}) const {
    std::string text;
    for (const ReceivedSpan& span : all) {
      if (span.parent != parent) continue;
      const std::string children = tree(span.id);
      text +=
          (text.empty() ? "" : ", ") + span.name + (children.empty() ? "" : '(' + children + ')');
    }
    return text;
  }
};

}  // namespace kubeloop::test
