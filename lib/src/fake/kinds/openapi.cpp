#include "fake/kinds/openapi.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <kubeloop/object/meta.hpp>
#include <ranges>

#include "fake/kinds/newer_fields.hpp"
#include "fake/schema/schema.hpp"
#include "object/lookup.hpp"
#include "object/table_walk.hpp"

namespace kubeloop::fake::detail {
namespace {

JsonObject openapi_reference(std::string_view name) {
  return {{"$ref", fmt::format("#/components/schemas/{}", name)}};
}

JsonObject openapi_kind_of(const ApiResource& resource) {
  return {{"group", resource.group}, {"kind", resource.kind}, {"version", resource.version}};
}

std::string built_in_component_name(std::string_view type) {
  if (type.starts_with("meta.")) return fmt::format("io.k8s.apimachinery.pkg.apis.{}", type);
  if (type.starts_with("apiextensions.")) {
    return fmt::format("io.k8s.apiextensions-apiserver.pkg.apis.{}", type);
  }
  return fmt::format("io.k8s.api.{}", type);
}

// "com.example.v1.Website".
std::string custom_component_name(const ApiResource& resource) {
  std::string name = fmt::format("{}.{}", resource.version, resource.kind);
  for (const auto label : std::views::split(resource.group, '.')) {
    name = fmt::format("{}.{}", std::string_view(label.begin(), label.end()), name);
  }
  return name;
}

/// The named schemas of a document. Each is added when something first refers to it.
class OpenApiComponents {
 public:
  /// Returns the kind's name in the document.
  std::string add_kind(const Kind& kind) {
    std::string name;
    if (const Json* version = kind.custom_version()) {
      Json schema = lookup::at(*version, "schema", "openAPIV3Schema");
      JsonObject& properties = lookup::make(schema, "properties");
      properties["apiVersion"] = JsonObject{{"type", "string"}};
      properties["kind"] = JsonObject{{"type", "string"}};
      properties["metadata"] = describe(built_in_schema(ObjectMeta::kubeloop_table));
      name = custom_component_name(kind.resource());
      schemas_[name] = std::move(schema);
    } else {
      name = add_struct(kind.schema());
    }
    lookup::make(schemas_[name])["x-kubernetes-group-version-kind"] =
        JsonArray(1, openapi_kind_of(kind.resource()));
    return name;
  }

  JsonObject take() { return std::move(schemas_); }

 private:
  JsonObject describe(const Schema& schema) {
    JsonObject result;
    if (schema.type == Schema::Type::object && schema.element == nullptr) {
      result["allOf"] = JsonArray(1, openapi_reference(add_struct(schema)));
    } else {
      result["type"] = kubeloop::detail::openapi_type(schema.type);
    }
    const std::string_view format =
        kubeloop::detail::openapi_format(schema.table->shape, schema.base64);
    if (!format.empty()) result["format"] = format;
    if (schema.type == Schema::Type::array) {
      result["items"] = describe(*schema.element);
      const char* list_type = schema.keys.empty() ? "set" : "map";
      result["x-kubernetes-list-type"] = schema.atomic ? "atomic" : list_type;
    } else if (schema.element != nullptr) {
      result["additionalProperties"] = describe(*schema.element);
    }
    if (!schema.keys.empty()) {
      result["x-kubernetes-list-map-keys"] = JsonArray(schema.keys.begin(), schema.keys.end());
    }
    if (schema.atomic && schema.type == Schema::Type::object) {
      result["x-kubernetes-map-type"] = "atomic";
    }
    return result;
  }

  std::string add_struct(const Schema& schema) {
    std::string name = built_in_component_name(schema.table->name);
    if (!schemas_.emplace(name, nullptr).second) return name;
    JsonObject properties;
    JsonArray required;
    for (const Schema::Property& property : schema.properties) {
      const kubeloop::detail::Field* field = property.field;
      JsonObject entry =
          field != nullptr ? describe(*property.schema) : JsonObject{{"type", "string"}};
      if (!property.default_value.is_null()) entry["default"] = property.default_value;
      if (field != nullptr) {
        if (field->mandatory) required.emplace_back(property.name);
        if (field->patch_strategy != nullptr)
          entry["x-kubernetes-patch-strategy"] = field->patch_strategy;
        if (field->patch_key != nullptr) entry["x-kubernetes-patch-merge-key"] = field->patch_key;
      }
      properties[property.name] = std::move(entry);
    }
    JsonObject result{{"type", "object"}};
    result["properties"] = std::move(properties);
    if (!required.empty()) result["required"] = std::move(required);
    schemas_[name] = std::move(result);
    return name;
  }

  JsonObject schemas_;
};

JsonObject openapi_parameter(std::string_view name, std::string_view place) {
  JsonObject parameter{{"name", name}, {"in", place}, {"schema", JsonObject{{"type", "string"}}}};
  if (place == "path") parameter["required"] = true;
  return parameter;
}

JsonObject openapi_operation(const Kind& kind, std::string_view component,
                             std::string_view action) {
  const JsonObject content{
      {"application/json", JsonObject{{"schema", openapi_reference(component)}}}};
  Json operation =
      JsonObject{{"x-kubernetes-action", action},
                 {"x-kubernetes-group-version-kind", openapi_kind_of(kind.resource())}};
  lookup::make(operation, "responses", "200") = {{"description", "OK"}, {"content", content}};
  if (action == "get") return std::move(operation.get_object());

  JsonArray parameters;
  for (const char* name : {"dryRun", "fieldManager", "fieldValidation"}) {
    parameters.emplace_back(openapi_parameter(name, "query"));
  }
  operation.get_object()["parameters"] = std::move(parameters);
  JsonObject& body = lookup::make(operation, "requestBody", "content");
  if (action == "patch") {
    for (const std::string_view type : {"apply-patch+yaml", "json-patch+json", "merge-patch+json",
                                        "strategic-merge-patch+json"}) {
      if (kind.is_custom() && type.starts_with("strategic")) continue;
      lookup::make(body[fmt::format("application/{}", type)], "schema")["type"] = "object";
    }
  } else {
    body = content;
  }
  return std::move(operation.get_object());
}

bool kind_has_verb(const Kind& kind, std::string_view verb) {
  return kind.is_custom() ||
         std::ranges::count(kubeloop::detail::split_commas(kind.table()->kind->verbs), verb) > 0;
}

void add_openapi_paths(Json& paths, const Kind& kind, std::string_view component) {
  const ApiResource& resource = kind.resource();
  const bool is_namespaced = resource.scope == Scope::namespaced;
  const std::string collection =
      fmt::format("/{}/{}/{}{}", resource.group.empty() ? "api" : "apis", resource.api_version(),
                  is_namespaced ? "namespaces/{namespace}/" : "", resource.plural);
  JsonArray parameters;
  if (is_namespaced) parameters.emplace_back(openapi_parameter("namespace", "path"));
  lookup::make(paths, collection)["parameters"] = parameters;
  if (kind_has_verb(kind, "create")) {
    lookup::make(paths, collection)["post"] = openapi_operation(kind, component, "post");
  }
  if (!kind_has_verb(kind, "get")) return;

  parameters.emplace_back(openapi_parameter("name", "path"));
  JsonObject& item = lookup::make(paths, collection + "/{name}");
  item["parameters"] = std::move(parameters);
  item["get"] = openapi_operation(kind, component, "get");
  if (kind_has_verb(kind, "update")) item["put"] = openapi_operation(kind, component, "put");
  if (kind_has_verb(kind, "patch")) item["patch"] = openapi_operation(kind, component, "patch");
}

}  // namespace

Json openapi_document(std::span<const std::shared_ptr<const Kind>> kinds) {
  OpenApiComponents components;
  Json paths = JsonObject();
  for (const auto& kind : kinds) add_openapi_paths(paths, *kind, components.add_kind(*kind));
  Json document = JsonObject{{"openapi", "3.0.0"}};
  lookup::make(document, "info") = {{"title", "Kubernetes"},
                                    {"version", fmt::format("v1.{}", modelled_release)}};
  document.get_object()["paths"] = std::move(paths);
  lookup::make(document, "components")["schemas"] = components.take();
  return document;
}

}  // namespace kubeloop::fake::detail
