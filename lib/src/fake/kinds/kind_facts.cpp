#include "fake/kinds/kind_facts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <kubeloop/object/resource.hpp>
#include <set>

#include "fake/kinds/rules.hpp"
#include "fake/schema/normalize.hpp"
#include "fake/schema/pattern.hpp"
#include "fake/schema/rule_set.hpp"
#include "object/lookup.hpp"
#include "object/table_walk.hpp"

namespace kubeloop::fake::detail {
namespace {

std::vector<std::string> find_unmodelled(const CustomSchema& schema) {
  std::set<std::string> found;
  for (const Schema& node : schema.nodes()) {
    if (node.source == nullptr) continue;
    const std::string_view format = lookup::text(*node.source, "format");
    if (is_unmodelled_format(format)) found.insert(fmt::format("the string format {}", format));
  }
  return {found.begin(), found.end()};
}

// Go writes a required list that is unset as null, so whoever fills it does not own the list
// itself.
void add_unset_lists(const Schema& schema, Json& blank) {
  for (const Schema::Property& property : schema.properties) {
    if (Json* member = lookup::find(blank, property.name)) {
      add_unset_lists(*property.schema, *member);
    } else if (property.schema->type == Schema::Type::array && property.field->mandatory) {
      lookup::make(blank)[property.name] = nullptr;
    }
  }
}

}  // namespace

CustomVersion::CustomVersion(Json entry)
    : version(std::move(entry)),
      schema(lookup::at(version, "schema", "openAPIV3Schema")),
      rules(std::make_shared<const RuleSet>(schema.root())) {}

KindFacts KindFacts::of_built_in(const kubeloop::detail::TypeTable& table) {
  KindFacts kind;
  kind.resource = kubeloop::detail::resource_of(table);
  kind.api_version = kind.resource.api_version();
  kind.table = &table;
  kind.schema = &built_in_schema(table);
  kind.rules = &rules_of_built_in(kind.resource.qualified_plural());
  for (const std::string_view name : kubeloop::detail::split_commas(table.kind->subresources)) {
    if (name == "status") kind.has_status = true;
    if (name == "scale") kind.scale = {".spec.replicas", ".status.replicas", ".spec.selector"};
  }
  kind.blank = JsonObject{{"apiVersion", kind.api_version}, {"kind", kind.resource.kind}};
  normalize(*kind.schema, kind.blank);
  add_unset_lists(*kind.schema, kind.blank);
  kind.newer_fields = NewerFields(*kind.schema);
  return kind;
}

KindFacts KindFacts::of_custom(const Json& definition, std::string_view version) {
  const Json& spec = lookup::at(definition, "spec");
  const JsonArray& versions = lookup::items(spec, "versions");
  const Json* entry = std::ranges::find(
      versions, version, [](const Json& candidate) { return lookup::text(candidate, "name"); });
  if (entry == versions.end()) {
    throw InvalidArgument(fmt::format("the definition has no version {}", version));
  }

  KindFacts kind;
  kind.resource = {
      .group = std::string(lookup::text(spec, "group")),
      .version = std::string(version),
      .kind = std::string(lookup::text(spec, "names", "kind")),
      .plural = std::string(lookup::text(spec, "names", "plural")),
      .scope = lookup::text(spec, "scope") == "Cluster" ? Scope::cluster : Scope::namespaced};
  kind.api_version = kind.resource.api_version();
  kind.custom = std::make_shared<const CustomVersion>(*entry);
  kind.schema = &kind.custom->schema.root();
  kind.rules = &rules_of_custom_kinds();
  kind.has_status = lookup::has(*entry, "subresources", "status");
  if (const Json& scale = lookup::at(*entry, "subresources", "scale"); !scale.is_null()) {
    kind.scale = {.wanted_replicas = std::string(lookup::text(scale, "specReplicasPath")),
                  .actual_replicas = std::string(lookup::text(scale, "statusReplicasPath")),
                  .selector = std::string(lookup::text(scale, "labelSelectorPath"))};
  }
  kind.blank = JsonObject{{"apiVersion", kind.api_version}, {"kind", kind.resource.kind}};
  kind.unmodelled = find_unmodelled(kind.custom->schema);
  return kind;
}

}  // namespace kubeloop::fake::detail
