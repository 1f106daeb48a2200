#include <fmt/core.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <kubeloop/object/yaml.hpp>
#include <set>
#include <sstream>
#include <utility>

#include "base/text_file.hpp"
#include "base/utf8.hpp"
#include "object/json_text.hpp"
#include "object/yaml_builder.hpp"
#include "object/yaml_dialect.hpp"

namespace kubeloop {
namespace {

constexpr std::string_view yaml_white_space = " \t\n";

/// Whether kubectl, for which these end a line, would change a value at this character. It keeps a
/// line or paragraph separator, but not the white space around it.
bool is_lossy_line_end(std::string_view text, std::size_t offset,
                       const detail::Utf8Character& character) {
  if (character.code == 0x85) return true;
  if (character.code != 0x2028 && character.code != 0x2029) return false;
  const auto is_white = [text](std::size_t at) {
    return at < text.size() && yaml_white_space.find(text[at]) != std::string_view::npos;
  };
  return offset == 0 || is_white(offset - 1) || is_white(offset + character.size);
}

void check_yaml_characters(std::string_view text) {
  if (const std::size_t zero = text.find('\0'); zero != std::string_view::npos) {
    detail::fail_yaml_at(text, zero,
                         "the text holds a control character, a zero byte. If it is UTF-16 without "
                         "a byte order mark, save it as UTF-8");
  }
  for (std::size_t offset = 0; offset < text.size();) {
    const auto character = detail::first_character(text.substr(offset));
    if (!character.valid) detail::fail_yaml_at(text, offset, "the text is not UTF-8");
    if (character.code < 0x20 && character.code != '\t' && character.code != '\n') {
      detail::fail_yaml_at(text, offset, "the text holds a control character");
    }
    if (is_lossy_line_end(text, offset, character)) {
      detail::fail_yaml_at(
          text, offset,
          fmt::format("kubectl takes the invisible U+{0:04X} here for a line end; remove it, or "
                      "write \\u{0:04X} in double quotes",
                      static_cast<unsigned>(character.code)));
    }
    offset += character.size;
  }
}

/// yaml-cpp reads on to the closing bracket before it reports an opening one, and keeps hundreds of
/// bytes for each on the way. This count also takes in those in strings, hence its wide margin.
void check_open_brackets(std::string_view text) {
  constexpr std::size_t most = 100'000;
  std::size_t open = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if ((c == ']' || c == '}') && open > 0) --open;
    if (c == '\n' && text.substr(at).starts_with("\n---\n")) open = 0;
    if ((c == '[' || c == '{') && ++open > most) {
      detail::fail_yaml_at(text, at,
                           fmt::format("{} brackets are open, so it nests deeper than {} levels",
                                       most, max_nesting));
    }
  }
}

/// yaml-cpp's reason, without the content that it appends to some after a colon.
std::string yaml_failure_cause(const YAML::Exception& failure) {
  if (failure.msg == YAML::ErrorMsg::DOC_IN_SCALAR ||
      failure.msg == YAML::ErrorMsg::EOF_IN_SCALAR) {
    return "a quoted string above is not closed";
  }
  if (failure.msg == YAML::ErrorMsg::MAP_VALUE) {
    return "a colon is out of place; check the indentation, and quote a value that holds one";
  }
  if (failure.msg == YAML::ErrorMsg::UNKNOWN_TOKEN) {
    return "nothing unquoted can start with this character";
  }
  return failure.msg.substr(0, failure.msg.find(':'));
}

/// Points out what an editor does not show, on the line of `offset` or the one above it.
std::string_view invisible_yaml_hint(std::string_view text, std::size_t offset) {
  const auto line_start = [&](std::size_t at) { return text.substr(0, at).rfind('\n') + 1; };
  const std::size_t start = line_start(std::max<std::size_t>(line_start(offset), 1) - 1);
  const auto lines = '\n' + std::string{text.substr(start, text.find('\n', offset) - start)};
  const auto has = [&](std::string_view part) { return lines.find(part) != std::string::npos; };
  if (has("\n\t") || has(" \t")) return " (there is a tab here, and YAML indents with spaces only)";
  if (has("\xC2\xA0")) return " (there is a no-break space here, which is not a space to YAML)";
  return {};
}

/// `source` is what yaml-cpp gets in place of `text`, with everything at the same offset.
void parse_yaml_source(const std::string& text, const std::string& source,
                       detail::YamlBuilder& builder) {
  // Without the end marker, yaml-cpp accepts a quoted string that is never closed.
  std::istringstream stream{source + "...\n"};
  try {
    YAML::Parser parser{stream};
    while (parser.HandleNextDocument(builder)) {
    }
  } catch (const YAML::Exception& failure) {
    const auto offset = std::min(static_cast<std::size_t>(failure.mark.pos), text.size() - 1);
    detail::fail_yaml_at(text, offset,
                         yaml_failure_cause(failure).append(invisible_yaml_hint(text, offset)));
  }
}

std::vector<YamlDocument> read_yaml_stream(const std::string& text) {
  check_yaml_characters(text);
  check_open_brackets(text);
  std::string source = detail::hide_text_colons(text);
  detail::YamlBuilder first{text};
  parse_yaml_source(text, source, first);
  if (first.kept_folds().empty()) return first.take_documents();
  // Only a parser can tell the start of a block from the same characters in a value.
  for (const std::size_t offset : first.kept_folds()) source[offset] = '|';
  detail::YamlBuilder second{text};
  parse_yaml_source(text, source, second);
  return second.take_documents();
}

/// The lines of repeated keys in valid JSON that starts on `line`.
std::vector<std::size_t> find_repeated_json_keys(std::string_view json, std::size_t line) {
  std::vector<std::size_t> lines;
  std::vector<std::set<std::string_view>> open_objects;
  std::string_view last_string;
  for (std::size_t at = 0; at < json.size(); ++at) {
    const char c = json[at];
    if (c == '\n') ++line;
    if (c == '{') open_objects.emplace_back();
    if (c == '}') open_objects.pop_back();
    if (c == ':' && !open_objects.back().insert(last_string).second) lines.push_back(line);
    if (c != '"') continue;
    const std::size_t start = ++at;
    while (json[at] != '"') at += json[at] == '\\' ? 2U : 1U;
    last_string = json.substr(start, at - start);
  }
  return lines;
}

std::vector<YamlDocument> read_json_stream(std::string_view text) {
  std::vector<YamlDocument> documents;
  std::size_t line = 1;
  std::size_t counted = 0;
  for (auto offset = text.find_first_not_of(yaml_white_space); offset < text.size();) {
    line +=
        static_cast<std::size_t>(std::ranges::count(text.substr(counted, offset - counted), '\n'));
    counted = offset;
    detail::DecodedSize size;
    Json value = detail::parse_next_json(text, offset, size);
    if (value.is_null()) continue;
    documents.push_back({.value = std::move(value),
                         .line = line,
                         .repeated_key_lines = find_repeated_json_keys(
                             text.substr(counted, offset - counted), line)});
  }
  return documents;
}

/// Some editors allow comments in JSON. Kubernetes does not.
bool starts_json_comment(std::string_view text, std::size_t at) {
  return text.substr(at, 2) == "//" || text.substr(at, 2) == "/*";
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
      const bool meant_as_json = next != std::string::npos &&
                                 (text[next] == '"' || starts_json_comment(text, next)) &&
                                 text.find("\n---") == std::string::npos;
      if (meant_as_json && starts_json_comment(text, next)) {
        throw DecodeError(fmt::format("invalid JSON at {}: it cannot have comments",
                                      detail::describe_position(text, next)));
      }
      if (meant_as_json) throw DecodeError(not_json.what());
      throw;
    }
  }
}

}  // namespace

std::vector<YamlDocument> parse_yaml_documents(std::string_view text) {
  const std::string lines = detail::normalize_lines(detail::decode_text(text));
  const auto start = lines.find_first_not_of(yaml_white_space);
  if (start == std::string::npos) return {};
  if (lines[start] == '{' || lines[start] == '[' || starts_json_comment(lines, start)) {
    return read_json_or_yaml(lines, start);
  }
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
