#include "schema_file.hpp"

#include <fmt/core.h>
#include <yaml-cpp/yaml.h>

#include <variant>

#include "base/quote.hpp"
#include "base/text_file.hpp"

namespace kubeloop::codegen {
namespace {

using NodePath = std::vector<std::variant<std::string, std::size_t>>;

bool find_node(const Json& from, const Json* wanted, NodePath& path) {
  if (&from == wanted) return true;
  const auto leads = [&](NodePath::value_type step, const Json& child) {
    path.push_back(std::move(step));
    if (find_node(child, wanted, path)) return true;
    path.pop_back();
    return false;
  };
  if (const JsonObject* object = from.if_object()) {
    for (const auto& entry : *object) {
      if (leads(std::string(entry.key()), entry.value())) return true;
    }
  }
  for (std::size_t at = 0; from.is_array() && at < from.get_array().size(); ++at) {
    if (leads(at, from.get_array()[at])) return true;
  }
  return false;
}

std::size_t line_of_node(const YAML::Node& node) {
  return static_cast<std::size_t>(node.Mark().line) + 1;
}

/// The line of the last step that can be followed. A key from a `<<` merge cannot.
std::size_t line_along(YAML::Node node, const NodePath& path) {
  std::size_t line = line_of_node(node);
  for (const auto& step : path) {
    const std::string* key = std::get_if<std::string>(&step);
    std::optional<YAML::Node> next;
    std::size_t index = 0;
    for (const auto& child : node) {
      if (key != nullptr ? !node.IsMap() || child.first.Scalar() != *key
                         : !node.IsSequence() || index++ != std::get<std::size_t>(step)) {
        continue;
      }
      next.emplace(key != nullptr ? child.second : static_cast<const YAML::Node&>(child));
      line = line_of_node(key != nullptr ? child.first : *next);
      break;
    }
    if (!next) break;
    node.reset(*next);
  }
  return line;
}

/// Values carry no positions, so the text is read again, once something has gone wrong.
std::size_t line_in(const std::string& text, const YamlDocument& document, const NodePath& path) {
  std::string lines = detail::normalize_lines(detail::decode_text(text));
  // Only this document is read: on some text, YAML::LoadAll finds empty documents without end.
  std::size_t start = 0;
  for (std::size_t line = 1; line < document.line; ++line) start = lines.find('\n', start) + 1;
  lines.replace(0, start, document.line - 1, '\n');
  try {
    const YAML::Node root = YAML::Load(lines);
    return line_of_node(root) == document.line ? line_along(root, path) : document.line;
  } catch (const YAML::Exception&) {
    // Some JSON is not YAML.
    return document.line;
  }
}

std::string node_path_text(const NodePath& path) {
  std::string text;
  for (const auto& step : path) {
    const std::string* key = std::get_if<std::string>(&step);
    text += key != nullptr ? (text.empty() ? "" : ".") + detail::printable(key->substr(0, 128))
                           : fmt::format("[{}]", std::get<std::size_t>(step));
  }
  return text;
}

}  // namespace

SchemaFile::SchemaFile(std::string name, std::string text)
    : name_(std::move(name)), text_(std::move(text)) {
  try {
    documents_ = parse_yaml_documents(text_);
  } catch (const DecodeError& error) {
    throw Error(fmt::format("{}: {}", name_, error.what()));
  }
  for (const YamlDocument& document : documents_) {
    if (document.repeated_key_lines.empty()) continue;
    throw Error(
        fmt::format("{}:{}: this key is repeated; remove one, or put --- between two objects",
                    name_, document.repeated_key_lines.front()));
  }
}

std::optional<std::string> SchemaFile::place_of(const Json* node) const {
  for (const YamlDocument& document : documents_) {
    NodePath path;
    if (!find_node(document.value, node, path)) continue;
    return fmt::format("{}:{}{}{}", name_, line_in(text_, document, path), path.empty() ? "" : ": ",
                       node_path_text(path));
  }
  return std::nullopt;
}

}  // namespace kubeloop::codegen
