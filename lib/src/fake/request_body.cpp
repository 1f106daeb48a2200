#include "fake/request_body.hpp"

#include <fmt/core.h>

#include <kubeloop/object/codec.hpp>
#include <set>

#include "api/built_in_kinds.hpp"
#include "fake/refusal.hpp"
#include "fake/representation.hpp"
#include "object/protobuf.hpp"

namespace kubeloop::fake::detail {
namespace {

/// Where the string that opens at `start` closes, in valid JSON.
std::size_t closing_quote(std::string_view json, std::size_t start) {
  std::size_t at = start + 1;
  while (json[at] != '"') at += json[at] == '\\' ? 2 : 1;
  return at;
}

std::size_t count_written_keys(std::string_view json) {
  std::size_t count = 0;
  for (std::size_t at = 0; at < json.size(); ++at) {
    if (json[at] == '"') at = closing_quote(json, at);
    if (json[at] == ':') ++count;
  }
  return count;
}

std::size_t count_parsed_keys(const Json& value) {
  std::size_t count = 0;
  if (const JsonObject* object = value.if_object()) {
    for (const auto& member : *object) count += 1 + count_parsed_keys(member.value());
  } else if (const JsonArray* array = value.if_array()) {
    for (const Json& item : *array) count += count_parsed_keys(item);
  }
  return count;
}

/// An object or a list that a scan is inside of.
struct OpenBracket {
  bool is_object = false;
  std::size_t index = 0;
  std::string key{};
  std::set<std::string> seen{};
};

std::string path_of_brackets(const std::vector<OpenBracket>& open) {
  std::string path;
  for (const OpenBracket& bracket : open) {
    if (bracket.is_object && !path.empty()) path += '.';
    path += bracket.is_object ? bracket.key : fmt::format("[{}]", bracket.index);
  }
  return path;
}

std::vector<std::string> find_repeated_keys(std::string_view json) {
  constexpr std::size_t most_reported = 100;
  std::vector<std::string> repeats;
  std::vector<OpenBracket> open;
  std::string_view last_string;
  for (std::size_t at = 0; at < json.size() && repeats.size() < most_reported; ++at) {
    const char mark = json[at];
    if (mark == '{' || mark == '[') open.push_back({.is_object = mark == '{'});
    if (mark == '}' || mark == ']') open.pop_back();
    if (mark == ',') ++open.back().index;
    if (mark == '"') {
      const std::size_t start = std::exchange(at, closing_quote(json, at));
      last_string = json.substr(start, at + 1 - start);
    }
    if (mark != ':') continue;
    open.back().key = std::string_view(parse_json(last_string).as_string());
    if (!open.back().seen.insert(open.back().key).second) {
      repeats.push_back("duplicate field " + Refusal::quoted(path_of_brackets(open)));
    }
  }
  return repeats;
}

Json json_of_protobuf_body(std::string_view bytes) {
  const kubeloop::detail::Envelope envelope = kubeloop::detail::open_envelope(bytes);
  // Every group has DeleteOptions.
  const kubeloop::detail::TypeTable* table =
      envelope.kind == "DeleteOptions"
          ? &DeleteOptions::kubeloop_table
          : kubeloop::detail::find_built_in_kind(envelope.api_version, envelope.kind);
  if (table == nullptr) {
    throw DecodeError(fmt::format("no kind {} is registered for version {}",
                                  Refusal::quoted(envelope.kind),
                                  Refusal::quoted(envelope.api_version)));
  }
  const std::shared_ptr<void> value = table->make();
  kubeloop::detail::decode_message(*table, envelope.raw, value.get());
  return kubeloop::detail::encode_json(*table, value.get());
}

}  // namespace

RequestBody RequestBody::from_json(std::string_view text) {
  RequestBody body{.value = parse_json(text)};
  if (count_written_keys(text) != count_parsed_keys(body.value)) {
    body.repeats = find_repeated_keys(text);
  }
  return body;
}

RequestBody RequestBody::from_yaml(std::string_view text) {
  std::vector<YamlDocument> documents = parse_yaml_documents(text);
  if (documents.empty()) throw DecodeError("the body is empty");
  RequestBody body{.value = std::move(documents.front().value)};
  for (const std::size_t line : documents.front().repeated_key_lines) {
    body.repeats.push_back(fmt::format("line {}: key already set in map", line));
  }
  return body;
}

RequestBody RequestBody::from(const HttpRequest& request) {
  const std::string type = media_type_of(request);
  if (type == "application/json") return from_json(request.body);
  if (type == "application/yaml") return from_yaml(request.body);
  if (type == kubeloop::detail::protobuf_media_type) {
    return {.value = json_of_protobuf_body(request.body)};
  }
  throw Refusal::unsupported_media_type(
      "application/json, application/yaml, application/vnd.kubernetes.protobuf");
}

std::string media_type_of(const HttpRequest& request) {
  const auto ranges = MediaRange::parse(request.headers.get("Content-Type").value_or(""));
  return ranges.empty() ? "application/json" : ranges.front().type;
}

}  // namespace kubeloop::fake::detail
