#include "conformance/document.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <kubeloop/object/patch.hpp>
#include <kubeloop/object/yaml.hpp>
#include <ostream>
#include <set>
#include <stdexcept>

namespace kubeloop::conformance {
namespace {

const Json* value_at(const Json& root, std::string_view path) {
  boost::system::error_code absent;
  return root.find_pointer("/" + std::string(path), absent);
}

JsonArray elements_of(const Json& list) { return list.is_null() ? JsonArray() : list.as_array(); }

}  // namespace

Document::Document(const std::string& yaml) : value_(parse_yaml(yaml)) {}

Document Document::of(Json value) {
  Document document;
  document.value_ = std::move(value);
  return document;
}

Document Document::operator[](std::string_view path) const {
  const Json* found = value_at(value_, path);
  return found != nullptr ? of(*found) : Document();
}

bool Document::has(std::string_view path) const { return value_at(value_, path) != nullptr; }

Document Document::with(const Document& patch) const {
  return of(apply_merge_patch(value_, patch.value_));
}

Document Document::with(std::string_view path, const Document& value) const {
  const auto slash = path.find('/');
  const auto key = path.substr(0, slash);
  Document copy = *this;
  if (copy.value_.is_null()) copy.value_.emplace_object();
  copy.value_.as_object()[key] = slash == std::string_view::npos
                                     ? value.value_
                                     : (*this)[key].with(path.substr(slash + 1), value).value_;
  return copy;
}

std::string Document::text() const {
  if (!value_.is_string()) throw std::runtime_error("expected a string, not " + write_json(value_));
  return std::string(value_.get_string());
}

std::size_t Document::size() const { return elements_of(value_).size(); }

Document Document::each(std::string_view path) const {
  JsonArray values;
  for (const Json& element : elements_of(value_)) values.push_back(of(element)[path].value_);
  return of(std::move(values));
}

Document Document::find(std::string_view path, const Document& value) const {
  for (const Json& element : elements_of(value_)) {
    if (of(element)[path] == value) return of(element);
  }
  return {};
}

std::string Document::managers() const {
  std::multiset<std::string> words;
  for (const Json& element : elements_of((*this)["metadata/managedFields"].value_)) {
    const Document entry = of(element);
    words.insert(entry["manager"].text() + ":" + entry["operation"].text() +
                 (entry.has("subresource") ? ":" + entry["subresource"].text() : ""));
  }
  return fmt::format("{}", fmt::join(words, " "));
}

Document Document::fields_of(const char* manager) const {
  return (*this)["metadata/managedFields"].find("manager", manager)["fieldsV1"];
}

bool operator==(const Document& left, const Document& right) { return left.value_ == right.value_; }

std::ostream& operator<<(std::ostream& out, const Document& document) {
  return out << write_json(document.value_);
}

}  // namespace kubeloop::conformance
