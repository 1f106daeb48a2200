// Reads the nodes of an input, and says which one is at fault.
#pragma once

#include <kubeloop/object/json.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kubeloop::codegen {

/// Whoever owns the documents turns the node into a file and a line.
class InputFault : public Error {
 public:
  InputFault(const Json& node, const std::string& cause) : Error(cause), node_(&node) {}
  [[nodiscard]] const Json* node() const { return node_; }

 private:
  const Json* node_;
};

// All of these throw InputFault for a value of the wrong type, and take null for absence.
const Json* member_of(const Json& object, std::string_view key);
const Json& needed_member(const Json& object, std::string_view key);
std::string_view text_in(const Json& node);
const JsonArray& list_in(const Json& node);
const JsonObject& mapping_in(const Json& node);

/// An OpenAPI schema with its references followed. The document must outlive it.
class Schema {
 public:
  /// `document` is what references point into. A CRD has none.
  Schema(const Json& node, const Json* document);

  /// What the references lead to.
  [[nodiscard]] const Json& node() const { return *chain_.back(); }
  /// The name of the last reference, as in "io.k8s.api.core.v1.Pod", or empty.
  [[nodiscard]] const std::string& reference() const { return reference_; }

  /// What a field says beside its reference beats what the referenced type says.
  [[nodiscard]] const Json* keyword(std::string_view name) const;
  [[nodiscard]] std::string_view text(std::string_view name) const;
  [[nodiscard]] bool flag(std::string_view name) const;
  [[nodiscard]] std::vector<std::string_view> texts(std::string_view name) const;

  /// Sorted, so that the order of the input never shows.
  [[nodiscard]] std::vector<std::string_view> property_names() const;
  [[nodiscard]] Schema property(std::string_view name) const;
  [[nodiscard]] bool demands(std::string_view property_name) const;
  /// The schema under "items" or "additionalProperties", unless that is absent or a boolean.
  [[nodiscard]] std::optional<Schema> below(std::string_view name) const;

  /// Whether a server keeps fields that `property_names` lacks.
  [[nodiscard]] bool is_open() const;
  [[nodiscard]] bool is_int_or_string() const;
  [[nodiscard]] bool is_quantity() const;
  /// Whether leaving the field out means something other than zero or empty.
  [[nodiscard]] bool has_telling_default() const;

 private:
  void check_keywords() const;

  const Json* document_;
  std::vector<const Json*> chain_;
  std::string reference_;
};

}  // namespace kubeloop::codegen
