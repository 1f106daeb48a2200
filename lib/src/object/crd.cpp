#include <algorithm>
#include <kubeloop/object/codec.hpp>
#include <kubeloop/object/crd.hpp>

#include "base/ascii.hpp"
#include "object/json_encoder.hpp"
#include "object/table_walk.hpp"

namespace kubeloop::detail {
namespace {

// With these the server refuses text that the struct could not read.
constexpr std::string_view quantity_schema_pattern =
    R"(^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$)";
constexpr std::string_view duration_schema_pattern =
    R"(^[+-]?(0|(([0-9]+(\.[0-9]*)?|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$)";

JsonArray json_names(std::string_view list) {
  JsonArray names;
  for (const std::string_view name : split_commas(list)) names.emplace_back(name);
  return names;
}

JsonObject typed_schema(std::string_view type, std::string_view key = {},
                        std::string_view value = {}) {
  JsonObject schema;
  schema["type"] = type;
  if (!key.empty()) schema[key] = value;
  return schema;
}

JsonObject int_or_string_schema() {
  JsonObject schema;
  schema["anyOf"] = JsonArray{typed_schema("integer"), typed_schema("string")};
  schema["x-kubernetes-int-or-string"] = true;
  return schema;
}

JsonObject open_schema(JsonObject schema = {}) {
  schema["x-kubernetes-preserve-unknown-fields"] = true;
  return schema;
}

/// A server accepts a merge key only if every item has it.
void guarantee_merge_keys(const Field& list, JsonObject& item) {
  for (const std::string_view key : split_commas(list.merge_keys)) {
    const Field& field = *list.type->element->find(key);
    if (field.mandatory || field.default_json != nullptr) continue;
    item.at("properties").at(key).as_object()["default"] =
        field.type->unwrapped().shape == Shape::string ? Json("") : Json(0);
  }
}

void add_merge_rules(const Field& field, JsonObject& schema) {
  const bool is_list = field.type->shape == Shape::list;
  const char* extension = is_list ? "x-kubernetes-list-type" : "x-kubernetes-map-type";
  switch (field.merge) {
    case Merge::usual:
      break;
    case Merge::atomic:
      schema[extension] = "atomic";
      break;
    case Merge::granular:
      schema[extension] = "granular";
      break;
    case Merge::set:
      schema[extension] = "set";
      break;
    case Merge::by_keys:
      schema[extension] = "map";
      schema["x-kubernetes-list-map-keys"] = json_names(field.merge_keys);
      guarantee_merge_keys(field, schema.at("items").as_object());
  }
}

/// A member's initial value, where the schema of its type does not already imply it.
std::optional<Json> initial_value(const Field& field, const void* defaults) {
  if (field.default_json != nullptr) return parse_json(field.default_json);
  if (defaults == nullptr || is_zero(*field.type, field.in(defaults))) return std::nullopt;
  Json value = encode_json_field(field, defaults);
  if (field.type->make != nullptr && value == encode_json(*field.type, field.type->make().get())) {
    return std::nullopt;
  }
  return value;
}

class StructuralSchema {
 public:
  JsonObject of(const TypeTable& table, bool base64) {
    switch (table.shape) {
      case Shape::boolean:
        return typed_schema("boolean");
      case Shape::int32:
        return typed_schema("integer", "format", "int32");
      case Shape::int64:
        return typed_schema("integer", "format", "int64");
      case Shape::real:
        return typed_schema("number");
      case Shape::string:
        return typed_schema("string", base64 ? "format" : "", "byte");
      case Shape::int_or_string:
        return int_or_string_schema();
      case Shape::quantity: {
        JsonObject schema = int_or_string_schema();
        schema["pattern"] = quantity_schema_pattern;
        return schema;
      }
      case Shape::time:
      case Shape::micro_time:
        return typed_schema("string", "format", "date-time");
      case Shape::duration:
        return typed_schema("string", "pattern", duration_schema_pattern);
      case Shape::raw_json:
      case Shape::json:
      case Shape::one_of:
        return open_schema();
      case Shape::dynamic: {
        JsonObject schema = open_schema(typed_schema("object"));
        schema["x-kubernetes-embedded-resource"] = true;
        return schema;
      }
      case Shape::optional:
        return of(*table.element, base64);
      case Shape::list:
        return collection(table, base64, "array", "items");
      case Shape::map:
        return collection(table, base64, "object", "additionalProperties");
      case Shape::message:
        break;
    }
    // A CRD cannot refer to itself, so where a type does, anything is accepted.
    if (std::ranges::find(open_, &table) != open_.end()) return open_schema(typed_schema("object"));
    open_.push_back(&table);
    JsonObject schema = message(table);
    open_.pop_back();
    return schema;
  }

 private:
  JsonObject collection(const TypeTable& table, bool base64, std::string_view type,
                        std::string_view key) {
    JsonObject element = of(*table.element, base64);
    if (table.element->shape == Shape::optional) element["nullable"] = true;
    JsonObject schema = typed_schema(type);
    schema[key] = std::move(element);
    return schema;
  }

  JsonObject message(const TypeTable& table) {
    const std::shared_ptr<void> defaults = table.make != nullptr ? table.make() : nullptr;
    JsonObject properties;
    JsonArray required;
    if (table.kind != nullptr) {
      properties["apiVersion"] = typed_schema("string");
      properties["kind"] = typed_schema("string");
    }
    for (const Field& field : table.fields) {
      JsonObject property = of(*field.type, field.base64);
      add_merge_rules(field, property);
      if (auto value = initial_value(field, defaults.get()))
        property["default"] = std::move(*value);
      if (field.mandatory) required.emplace_back(field.name);
      properties[field.name] = std::move(property);
    }
    JsonObject schema = typed_schema("object");
    if (!properties.empty()) schema["properties"] = std::move(properties);
    if (!required.empty()) schema["required"] = std::move(required);
    if (table.atomic) schema["x-kubernetes-map-type"] = "atomic";
    return schema;
  }

  std::vector<const TypeTable*> open_;
};

}  // namespace

DynamicObject crd_for(const TypeTable& table) {
  const KindTable& kind = *table.kind;
  JsonObject schema = StructuralSchema().of(table, false);
  // The server knows the object's own metadata, and refuses a schema for it.
  schema.at("properties").at("metadata") = typed_schema("object");

  JsonObject version;
  version["name"] = kind.version;
  version["served"] = true;
  version["storage"] = true;
  version["schema"].emplace_object()["openAPIV3Schema"] = std::move(schema);
  if (kind.subresources == "status")
    version["subresources"].emplace_object()["status"].emplace_object();

  JsonObject names;
  names["kind"] = kind.kind;
  names["listKind"] = std::string(kind.kind) + "List";
  names["plural"] = kind.plural;
  names["singular"] = to_lower(kind.kind);
  if (!kind.short_names.empty()) names["shortNames"] = json_names(kind.short_names);
  if (!kind.categories.empty()) names["categories"] = json_names(kind.categories);

  DynamicObject crd{.api_version = "apiextensions.k8s.io/v1",
                    .kind = "CustomResourceDefinition",
                    .metadata = {.name = resource_of(table).qualified_plural()}};
  JsonObject& spec = crd.content["spec"].emplace_object();
  spec["group"] = kind.group;
  spec["names"] = std::move(names);
  spec["scope"] = kind.scope == Scope::cluster ? "Cluster" : "Namespaced";
  spec["versions"].emplace_array().emplace_back(std::move(version));
  return crd;
}

}  // namespace kubeloop::detail
