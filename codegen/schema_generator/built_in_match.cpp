#include "built_in_match.hpp"

#include <algorithm>
#include <array>

#include "api/built_in_kinds.hpp"

namespace kubeloop::codegen {
namespace {

using detail::Field;
using detail::Shape;
using detail::TypeTable;

// Only types whose shape tells what they are: `{name, value}` could be any of a dozen. Adding one
// changes the types of members when users generate again.
constexpr std::array<std::string_view, 21> well_known_types{"meta.v1.Condition",
                                                            "meta.v1.LabelSelector",
                                                            "core.v1.Affinity",
                                                            "core.v1.Container",
                                                            "core.v1.EnvFromSource",
                                                            "core.v1.EnvVar",
                                                            "core.v1.ObjectReference",
                                                            "core.v1.PersistentVolumeClaimSpec",
                                                            "core.v1.PodSecurityContext",
                                                            "core.v1.PodSpec",
                                                            "core.v1.PodTemplateSpec",
                                                            "core.v1.Probe",
                                                            "core.v1.ResourceRequirements",
                                                            "core.v1.SecurityContext",
                                                            "core.v1.ServiceSpec",
                                                            "core.v1.Toleration",
                                                            "core.v1.TopologySpreadConstraint",
                                                            "core.v1.Volume",
                                                            "core.v1.VolumeMount",
                                                            "apps.v1.DeploymentSpec",
                                                            "batch.v1.JobSpec"};

BuiltInType built_in_type(const TypeTable& table) {
  const std::size_t first = table.name.find('.');
  const std::size_t last = table.name.rfind('.');
  const std::string group(table.name.substr(0, first));
  const std::string version(table.name.substr(first + 1, last - first - 1));
  const std::string name(table.name.substr(last + 1));
  if (group == "meta")
    return {.cpp_name = "kubeloop::" + name, .header = "kubeloop/object/meta.hpp"};
  return {.cpp_name = "kubeloop::api::" + group + "::" + version + "::" + name,
          .header = "kubeloop/api/" + group + '/' + version + ".hpp"};
}

bool type_fits(const TypeTable& table, const Schema& schema);

/// A plain member leaves its zero out, so the schema must take absence for that zero.
bool zero_fits(const Field& field, const Schema& owner, const Schema& property) {
  const Shape shape = field.type->shape;
  if (shape == Shape::optional || field.mandatory) return true;
  if (owner.demands(field.name) &&
      (shape == Shape::boolean || shape == Shape::int32 || shape == Shape::int64)) {
    return false;
  }
  return !property.has_telling_default() ||
         (field.default_json != nullptr &&
          parse_json(field.default_json) == *property.keyword("default"));
}

bool struct_fits(const TypeTable& table, const Schema& schema) {
  if (schema.text("type") != "object" || schema.is_open()) return false;
  return std::ranges::all_of(schema.property_names(), [&](std::string_view name) {
    if (table.kind != nullptr && (name == "apiVersion" || name == "kind")) return true;
    const Field* field = table.find(name);
    if (field == nullptr) return false;
    const Schema property = schema.property(name);
    return zero_fits(*field, schema, property) && type_fits(*field->type, property);
  });
}

bool collection_fits(const TypeTable& table, const Schema& schema, std::string_view keyword) {
  const std::optional<Schema> element = schema.below(keyword);
  return element && type_fits(*table.element, *element);
}

bool type_fits(const TypeTable& table, const Schema& schema) {
  if (schema.flag("nullable")) return false;
  const std::string_view type = schema.text("type");
  switch (table.shape) {
    case Shape::optional:
      return type_fits(*table.element, schema);
    case Shape::boolean:
      return type == "boolean";
    case Shape::int32:
      return type == "integer" && schema.text("format") == "int32";
    case Shape::int64:
      return type == "integer";
    case Shape::string:
      return type == "string";
    case Shape::quantity:
      return schema.is_quantity();
    case Shape::int_or_string:
      return schema.is_int_or_string();
    case Shape::time:
      return type == "string" && schema.text("format") == "date-time";
    case Shape::raw_json:
      return type == "object" || schema.is_open();
    case Shape::list:
      return collection_fits(table, schema, "items");
    case Shape::map:
      return collection_fits(table, schema, "additionalProperties");
    case Shape::message:
      return struct_fits(table, schema);
    default:
      return false;
  }
}

/// A schema made from an earlier release lacks the newest fields, but never many.
bool resembles(const TypeTable& table, const Schema& schema) {
  const std::size_t count = schema.property_names().size();
  return count <= table.fields.size() && count * 3 >= table.fields.size() * 2 &&
         std::ranges::all_of(table.fields, [&schema](const Field& field) {
           return field.mandatory == schema.demands(field.name);
         });
}

}  // namespace

BuiltInTypes::BuiltInTypes() {
  for (const TypeTable* kind : detail::built_in_kinds()) collect(*kind);
}

void BuiltInTypes::collect(const TypeTable& table) {
  if (table.element != nullptr) collect(*table.element);
  if (table.shape != Shape::message || !tables_.emplace(table.name, &table).second) return;
  for (const Field& field : table.fields) collect(*field.type);
}

std::optional<BuiltInType> BuiltInTypes::named(std::string_view reference) const {
  for (const std::string_view prefix : {"io.k8s.api.", "io.k8s.apimachinery.pkg.apis."}) {
    if (!reference.starts_with(prefix)) continue;
    const auto found = tables_.find(reference.substr(prefix.size()));
    if (found != tables_.end()) return built_in_type(*found->second);
  }
  return std::nullopt;
}

std::optional<BuiltInType> BuiltInTypes::matching(const Schema& schema) const {
  for (const std::string_view name : well_known_types) {
    const TypeTable& table = *tables_.at(name);
    if (resembles(table, schema) && struct_fits(table, schema)) return built_in_type(table);
  }
  return std::nullopt;
}

}  // namespace kubeloop::codegen
