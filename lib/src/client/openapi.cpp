#include <algorithm>
#include <kubeloop/client/openapi.hpp>

#include "base/quote.hpp"

namespace kubeloop {
namespace {

const Json* openapi_member(const Json* node, std::string_view key) {
  return node != nullptr && node->is_object() ? node->get_object().if_contains(key) : nullptr;
}

/// Kubernetes wraps a reference in an `allOf` of one to say more beside it.
const Json* openapi_reference(const Json& node) {
  const Json* all = openapi_member(&node, "allOf");
  const bool wraps = all != nullptr && all->is_array() && all->get_array().size() == 1;
  const Json* reference = openapi_member(wraps ? &all->get_array().front() : &node, "$ref");
  return reference != nullptr && reference->is_string() ? reference : nullptr;
}

bool openapi_describes(const Json& schema, const ApiResource& resource) {
  const Json* kinds = openapi_member(&schema, "x-kubernetes-group-version-kind");
  if (kinds == nullptr || !kinds->is_array()) return false;
  return std::ranges::any_of(kinds->get_array(), [&](const Json& kind) {
    const auto says = [&](std::string_view key, std::string_view text) {
      const Json* value = openapi_member(&kind, key);
      return value != nullptr && value->is_string() ? value->get_string() == text : text.empty();
    };
    return says("group", resource.group) && says("version", resource.version) &&
           says("kind", resource.kind);
  });
}

}  // namespace

OpenApiSchema::OpenApiSchema(std::shared_ptr<const Json> document, const Json& node)
    : document_(std::move(document)), chain_{&node} {
  while (const Json* reference = openapi_reference(*chain_.back())) {
    const std::string_view target = reference->get_string();
    std::error_code ignored;
    const Json* next =
        target.starts_with("#/") ? document_->find_pointer(target.substr(1), ignored) : nullptr;
    if (next == nullptr || chain_.size() > max_nesting) {
      throw DecodeError("the OpenAPI reference " + detail::quote(target) + " leads to no schema");
    }
    chain_.push_back(next);
  }
}

const Json* OpenApiSchema::keyword(std::string_view name) const {
  for (const Json* node : chain_) {
    if (const Json* value = openapi_member(node, name)) return value;
  }
  return nullptr;
}

std::optional<OpenApiSchema> OpenApiSchema::property(std::string_view name) const {
  const Json* node = openapi_member(keyword("properties"), name);
  if (node == nullptr) return std::nullopt;
  return OpenApiSchema(document_, *node);
}

std::optional<OpenApiSchema> OpenApiSchema::element() const {
  for (const std::string_view name : {"items", "additionalProperties"}) {
    const Json* node = keyword(name);
    if (node != nullptr && node->is_object()) return OpenApiSchema(document_, *node);
  }
  return std::nullopt;
}

OpenApiDocument::OpenApiDocument(Json document)
    : document_(std::make_shared<const Json>(std::move(document))) {}

std::optional<OpenApiSchema> OpenApiDocument::schema_of(const ApiResource& resource) const {
  const Json* schemas = openapi_member(openapi_member(document_.get(), "components"), "schemas");
  if (schemas == nullptr || !schemas->is_object()) return std::nullopt;
  for (const auto& entry : schemas->get_object()) {
    if (openapi_describes(entry.value(), resource)) return OpenApiSchema(document_, entry.value());
  }
  return std::nullopt;
}

}  // namespace kubeloop
