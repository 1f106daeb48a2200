#include "printer.hpp"

#include <algorithm>
#include <cctype>
#include <iostream>
#include <kubeloop/object/yaml.hpp>
#include <map>

namespace kget {
namespace {

using kubeloop::Json;
using kubeloop::JsonArray;
using kubeloop::JsonObject;

const Json& value_at(const Json& node, std::string_view pointer) {
  static const Json absent;
  std::error_code ignored;
  const Json* found = node.find_pointer(pointer, ignored);
  return found == nullptr ? absent : *found;
}

const JsonArray& list_at(const Json& node, std::string_view pointer) {
  static const JsonArray none;
  const Json& found = value_at(node, pointer);
  return found.is_array() ? found.get_array() : none;
}

Json with_sorted_keys(const Json& value) {
  if (value.is_array()) {
    JsonArray items;
    for (const Json& item : value.get_array()) items.push_back(with_sorted_keys(item));
    return items;
  }
  if (!value.is_object()) return value;
  std::map<std::string_view, const Json*> order;
  for (const auto& field : value.get_object()) order[field.key()] = &field.value();
  JsonObject fields;
  for (const auto& [key, field] : order) fields[key] = with_sorted_keys(*field);
  return fields;
}

std::string with_case(std::string text, int (*convert)(int)) {
  for (char& letter : text) letter = static_cast<char>(convert(static_cast<unsigned char>(letter)));
  return text;
}

/// One line with no control character, since whoever can write an object chooses its cells.
std::string harmless(std::string text) {
  if (const std::size_t end = text.find_first_of("\r\n\f"); end != std::string::npos) {
    text = text.substr(0, end) + "...";
  }
  std::ranges::replace_if(text, [](unsigned char byte) { return byte < ' ' || byte == 0x7f; }, '?');
  return text;
}

std::string cell_text(const Json& cell) {
  if (cell.is_null()) return "";
  return cell.is_string() ? std::string(cell.get_string()) : kubeloop::write_json(cell);
}

std::size_t count_letters(const std::string& utf8) {
  return static_cast<std::size_t>(
      std::ranges::count_if(utf8, [](unsigned char byte) { return (byte & 0xC0U) != 0x80U; }));
}

}  // namespace

std::string text_at(const Json& node, std::string_view pointer) {
  const Json& found = value_at(node, pointer);
  return found.is_string() ? std::string(found.get_string()) : "";
}

Printer::Printer(kubeloop::ApiResource resource, std::string format, bool show_namespace)
    : resource_(std::move(resource)), format_(std::move(format)), show_namespace_(show_namespace) {}

void Printer::add(const Json& reply) {
  if (text_at(reply, "/kind") == "Table" && text_at(reply, "/apiVersion") == "meta.k8s.io/v1") {
    add_table(reply);
  } else if (text_at(reply, "/metadata/name").empty()) {
    for (const Json& item : list_at(reply, "/items")) add_object(item);
  } else {
    add_object(reply);
  }
}

void Printer::add_object(Json object) {
  if (format_.empty()) {
    add_row(object, {text_at(object, "/metadata/name")});
    return;
  }
  // The items of a built-in list come without these.
  object.as_object().emplace("apiVersion", resource_.api_version());
  object.as_object().emplace("kind", resource_.kind);
  objects_.push_back(std::move(object));
}

void Printer::add_table(const Json& table) {
  if (const JsonArray& columns = list_at(table, "/columnDefinitions"); !columns.empty()) {
    header_.clear();
    columns_.clear();
    for (std::size_t index = 0; index < columns.size(); ++index) {
      const Json& priority = value_at(columns[index], "/priority");
      if (priority.is_int64() && priority.get_int64() != 0) continue;
      columns_.push_back(index);
      header_.push_back(harmless(with_case(text_at(columns[index], "/name"), &::toupper)));
    }
  }
  for (const Json& row : list_at(table, "/rows")) {
    const JsonArray& cells = list_at(row, "/cells");
    Row shown;
    for (const std::size_t index : columns_) {
      shown.push_back(index < cells.size() ? cell_text(cells[index]) : "");
    }
    add_row(value_at(row, "/object"), std::move(shown));
  }
}

void Printer::add_row(const Json& object, Row cells) {
  if (show_namespace_) cells.insert(cells.begin(), text_at(object, "/metadata/namespace"));
  std::ranges::transform(cells, cells.begin(), &harmless);
  rows_.push_back(std::move(cells));
}

void Printer::flush_as_list() {
  if (format_ == "json" || format_ == "yaml") {
    JsonObject list{{"apiVersion", "v1"}, {"kind", "List"}};
    list["metadata"].emplace_object()["resourceVersion"] = "";
    list["items"] = std::exchange(objects_, {});
    print_document(list);
  }
  flush();
}

void Printer::flush() {
  const std::string type = with_case(resource_.kind, &::tolower) +
                           (resource_.group.empty() ? "" : '.' + resource_.group);
  for (const Json& object : objects_) {
    if (format_ == "name") {
      std::cout << type << '/' << harmless(text_at(object, "/metadata/name")) << '\n';
    } else {
      print_document(object);
    }
  }
  objects_.clear();
  if (!rows_.empty()) print_rows();
  if (!std::cout.flush()) throw kubeloop::Error("cannot write to standard output");
}

void Printer::print_document(const Json& document) {
  if (format_ == "json") {
    std::cout << kubeloop::write_pretty_json(with_sorted_keys(document), 4) << '\n';
  } else {
    std::cout << (printed_ ? "---\n" : "") << kubeloop::write_yaml(document);
  }
  printed_ = true;
}

void Printer::print_rows() {
  if (!std::exchange(printed_, true)) {
    rows_.insert(rows_.begin(), header_);
    if (show_namespace_) rows_.front().insert(rows_.front().begin(), "NAMESPACE");
  }
  for (const Row& row : rows_) {
    widths_.resize(std::max(widths_.size(), row.size()), 6);
    for (std::size_t at = 0; at < row.size(); ++at) {
      widths_[at] = std::max(widths_[at], count_letters(row[at]) + 3);
    }
  }
  for (const Row& row : std::exchange(rows_, {})) {
    for (std::size_t at = 0; at < row.size(); ++at) {
      std::cout << row[at];
      if (at + 1 < row.size()) std::cout << std::string(widths_[at] - count_letters(row[at]), ' ');
    }
    std::cout << '\n';
  }
}

}  // namespace kget
