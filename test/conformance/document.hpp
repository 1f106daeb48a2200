#pragma once

#include <cstddef>
#include <iosfwd>
#include <kubeloop/object/json.hpp>
#include <string>
#include <string_view>

namespace kubeloop::conformance {

/// A JSON value that a rule writes as YAML: `CHECK(object["data"] == "{colour: red}")`.
/// A path is keys and indexes with slashes between them; a slash in a key is `~1`.
class Document {
 public:
  Document() = default;
  Document(const char* yaml) : Document(std::string(yaml)) {}
  Document(const std::string& yaml);
  static Document of(Json value);

  /// Null if there is nothing at the path.
  Document operator[](std::string_view path) const;
  [[nodiscard]] bool has(std::string_view path) const;
  /// A copy with a JSON merge patch applied, in which null removes.
  [[nodiscard]] Document with(const Document& patch) const;
  /// A copy with `value` under a path of keys.
  [[nodiscard]] Document with(std::string_view path, const Document& value) const;

  [[nodiscard]] const Json& json() const { return value_; }
  /// A string's content. Throws for any other value.
  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::size_t size() const;
  /// What each element of this list has at `path`, as a list.
  [[nodiscard]] Document each(std::string_view path) const;
  /// The first element of this list that has `value` at `path`, or null.
  [[nodiscard]] Document find(std::string_view path, const Document& value) const;

  [[nodiscard]] Document uid() const { return (*this)["metadata/uid"]; }
  [[nodiscard]] std::string version() const { return (*this)["metadata/resourceVersion"].text(); }
  [[nodiscard]] Document names() const { return (*this)["items"].each("metadata/name"); }
  /// The managedFields entries as sorted words, such as "ann:Apply bob:Update:status".
  [[nodiscard]] std::string managers() const;
  [[nodiscard]] Document fields_of(const char* manager) const;

  friend bool operator==(const Document& left, const Document& right);
  friend std::ostream& operator<<(std::ostream& out, const Document& document);

 private:
  Json value_;
};

}  // namespace kubeloop::conformance
