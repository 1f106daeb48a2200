#include "fake/kinds/json_path.hpp"

#include <algorithm>
#include <charconv>

#include "object/lookup.hpp"

namespace kubeloop::fake::detail {
namespace {

std::string take_path_key(std::string_view& path) {
  if (path.starts_with('.')) path.remove_prefix(1);
  std::string key;
  while (!path.empty() && path.front() != '.' && path.front() != '[') {
    if (path.front() == '\\' && path.size() > 1) path.remove_prefix(1);
    key += path.front();
    path.remove_prefix(1);
  }
  return key;
}

std::string_view bare_path_text(std::string_view text) {
  const std::size_t first = text.find_first_not_of(" '\"");
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(" '\"") - first + 1);
}

// `filter` is what follows the @, as in `.type=="Ready"`. Its own path has only keys.
bool passes_path_filter(const Json& item, std::string_view filter) {
  const std::size_t test = std::min(filter.find("=="), filter.find("!="));
  const Json* value = &item;
  for (std::string_view path = bare_path_text(filter.substr(0, test)); path.starts_with('.');) {
    value = &lookup::at(*value, take_path_key(path));
  }
  if (value->is_null() || test == std::string_view::npos) return !value->is_null();
  const std::string_view wanted = bare_path_text(filter.substr(test + 2));
  const bool equal =
      value->is_string() ? lookup::text(*value) == wanted : write_json(*value) == wanted;
  return equal == (filter[test] == '=');
}

const Json& first_in_brackets(const Json& value, std::string_view inside, std::string_view rest) {
  if (inside.starts_with('\'') || inside.starts_with('"')) {
    return first_at_path(lookup::at(value, bare_path_text(inside)), rest);
  }
  const JsonArray& items = lookup::items(value);
  const bool is_filter = inside.starts_with("?(@") && inside.ends_with(')');
  std::ptrdiff_t wanted = 0;
  std::from_chars(inside.data(), inside.data() + inside.size(), wanted);
  if (wanted < 0) wanted += std::ssize(items);
  for (const Json& item : items) {
    const bool chosen = is_filter ? passes_path_filter(item, inside.substr(3, inside.size() - 4))
                                  : inside == "*" || &item - items.data() == wanted;
    if (!chosen) continue;
    if (const Json& found = first_at_path(item, rest); !found.is_null()) return found;
  }
  static const Json missing;
  return missing;
}

}  // namespace

const Json& first_at_path(const Json& root, std::string_view path) {
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): any result is part of `root`.
  if (path.empty() || root.is_null()) return root;
  if (!path.starts_with('[')) {
    const std::string key = take_path_key(path);
    return first_at_path(lookup::at(root, key), path);
  }
  const std::size_t close = std::min(path.find(']'), path.size() - 1);
  return first_in_brackets(root, path.substr(1, close - 1), path.substr(close + 1));
}

void set_at_path(Json& root, std::string_view path, Json value) {
  Json* place = &root;
  for (std::size_t depth = 0; path.starts_with('.') && depth < max_nesting; ++depth) {
    place = &lookup::make(*place)[take_path_key(path)];
  }
  *place = std::move(value);
}

}  // namespace kubeloop::fake::detail
