// A server's OpenAPI v3 documents. `Discovery` fetches them.
#pragma once

#include <kubeloop/object/api_resource.hpp>
#include <kubeloop/object/json.hpp>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

namespace kubeloop {

/// The schema of a kind, or of a part of one, with references followed. It keeps its document
/// alive, and is cheap to copy. Schemas can be recursive, so bound any walk over them.
class OpenApiSchema {
 public:
  /// What the references lead to. References further down are still in it.
  [[nodiscard]] const Json& json() const { return *chain_.back(); }

  /// A keyword such as "type", "description" or "x-kubernetes-list-type", or null. What a field
  /// says beside its reference beats what the referenced type says.
  [[nodiscard]] const Json* keyword(std::string_view name) const;

  /// The schema of the field with that JSON name, or nothing if this object has no such field.
  [[nodiscard]] std::optional<OpenApiSchema> property(std::string_view name) const;
  /// The schema of a list's items, or of a map's values.
  [[nodiscard]] std::optional<OpenApiSchema> element() const;

 private:
  friend class OpenApiDocument;
  OpenApiSchema(std::shared_ptr<const Json> document, const Json& node);

  std::shared_ptr<const Json> document_;
  std::vector<const Json*> chain_;
};

/// The document of one group version. Cheap to copy.
class OpenApiDocument {
 public:
  /// Takes a document that is parsed already. Nothing is checked until a schema is asked for.
  explicit OpenApiDocument(Json document);

  /// The whole document, with its references as they came.
  [[nodiscard]] const Json& json() const { return *document_; }

  /// The schema of a kind. Empty if the document does not describe the kind. This, and the calls of
  /// its result, throw DecodeError for a reference that leads nowhere.
  [[nodiscard]] std::optional<OpenApiSchema> schema_of(const ApiResource& resource) const;

 private:
  std::shared_ptr<const Json> document_;
};

}  // namespace kubeloop
