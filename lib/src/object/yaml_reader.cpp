#include <fmt/core.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <kubeloop/object/yaml.hpp>
#include <sstream>
#include <utility>

#include "base/text_file.hpp"
#include "base/utf8.hpp"
#include "object/json_text.hpp"
#include "object/yaml_builder.hpp"

namespace kubeloop {
namespace {

constexpr std::string_view yaml_white_space = " \t\n";

/// `text` with every line, the last one too, ending in a line feed. The marks that `cat` leaves at
/// the start of a line when it joins files are dropped.
std::string normalize_yaml_lines(std::string_view text) {
  std::string lines;
  lines.reserve(text.size() + 1);
  while (!text.empty()) {
    while (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
    const auto line = text.substr(0, text.find_first_of("\r\n"));
    lines += line;
    lines += '\n';
    text.remove_prefix(line.size());
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(text.size(), 1));
  }
  return lines;
}

void check_yaml_characters(std::string_view text) {
  for (std::size_t offset = 0; offset < text.size();) {
    const auto character = detail::first_character(text.substr(offset));
    if (!character.valid) detail::fail_yaml_at(text, offset, "the text is not UTF-8");
    if (character.code < 0x20 && character.code != '\t' && character.code != '\n') {
      detail::fail_yaml_at(text, offset, "the text holds a control character");
    }
    offset += character.size;
  }
}

/// yaml-cpp's reason, without the content that it appends to some after a colon.
std::string yaml_failure_cause(const YAML::Exception& failure) {
  if (failure.msg == YAML::ErrorMsg::DOC_IN_SCALAR ||
      failure.msg == YAML::ErrorMsg::EOF_IN_SCALAR) {
    return "a quoted string above is not closed";
  }
  return failure.msg.substr(0, failure.msg.find(':'));
}

std::vector<YamlDocument> read_yaml_stream(const std::string& text) {
  check_yaml_characters(text);
  // Without the end marker, yaml-cpp accepts a quoted string that is never closed.
  std::istringstream stream{text + "...\n"};
  detail::YamlBuilder builder{text};
  try {
    YAML::Parser parser{stream};
    while (parser.HandleNextDocument(builder)) {
    }
  } catch (const YAML::Exception& failure) {
    const auto offset = std::min(static_cast<std::size_t>(failure.mark.pos), text.size() - 1);
    detail::fail_yaml_at(text, offset, yaml_failure_cause(failure));
  }
  return builder.take_documents();
}

std::vector<YamlDocument> read_json_stream(std::string_view text) {
  std::vector<YamlDocument> documents;
  std::size_t line = 1;
  std::size_t counted = 0;
  for (auto offset = text.find_first_not_of(yaml_white_space); offset < text.size();) {
    line +=
        static_cast<std::size_t>(std::ranges::count(text.substr(counted, offset - counted), '\n'));
    counted = offset;
    Json value = detail::parse_next_json(text, offset);
    if (!value.is_null()) documents.push_back({.value = std::move(value), .line = line});
  }
  return documents;
}

/// Text that starts with a bracket is JSON, or else YAML in flow style.
std::vector<YamlDocument> read_json_or_yaml(const std::string& text, std::size_t start) {
  try {
    return read_json_stream(text);
  } catch (const DecodeError& not_json) {
    try {
      return read_yaml_stream(text);
    } catch (const DecodeError&) {
      const auto next = text.find_first_not_of(" \t\n[{", start);
      const bool meant_as_json =
          next != std::string::npos && text[next] == '"' && text.find("\n---") == std::string::npos;
      if (meant_as_json) throw DecodeError(not_json.what());
      throw;
    }
  }
}

}  // namespace

std::vector<YamlDocument> parse_yaml_documents(std::string_view text) {
  const std::string lines = normalize_yaml_lines(detail::decode_text(std::string{text}));
  const auto start = lines.find_first_not_of(yaml_white_space);
  if (start == std::string::npos) return {};
  if (lines[start] == '{' || lines[start] == '[') return read_json_or_yaml(lines, start);
  return read_yaml_stream(lines);
}

Json parse_yaml(std::string_view text) {
  auto documents = parse_yaml_documents(text);
  if (documents.empty()) return nullptr;
  if (documents.size() > 1) {
    throw DecodeError(fmt::format("expected one YAML document, but a second starts at line {}",
                                  documents[1].line));
  }
  return std::move(documents.front().value);
}

}  // namespace kubeloop
