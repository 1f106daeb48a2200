#include "fake/catalog.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <kubeloop/object/resource.hpp>

#include "api/built_in_kinds.hpp"
#include "base/ascii.hpp"
#include "fake/object_view.hpp"
#include "fake/target.hpp"

namespace kubeloop::fake::detail {
namespace {

std::vector<std::string> comma_separated_names(std::string_view list) {
  const std::vector<std::string_view> names = split_and_trim(list, ',');
  return {names.begin(), names.end()};
}

std::vector<std::string> listed_names(const Json& list) {
  std::vector<std::string> names;
  for (const Json& name : lookup::items(list)) names.emplace_back(lookup::text(name));
  return names;
}

ServedResource describe_built_in(const kubeloop::detail::TypeTable& table) {
  const ApiResource api = kubeloop::detail::resource_of(table);
  return {.api = api,
          .api_version = api.api_version(),
          .collection = api.qualified_plural(),
          .singular = kubeloop::detail::to_lower(api.kind),
          .list_kind = api.kind + "List",
          .verbs = comma_separated_names(table.kind->verbs),
          .short_names = comma_separated_names(table.kind->short_names),
          .categories = comma_separated_names(table.kind->categories),
          .subresources = comma_separated_names(table.kind->subresources),
          .table = &table};
}

std::vector<Served> describe_built_ins() {
  const Served core_events = std::make_shared<const ServedResource>(
      describe_built_in(*kubeloop::detail::find_built_in_kind("v1", "Event")));
  std::vector<Served> all;
  for (const kubeloop::detail::TypeTable* table : kubeloop::detail::built_in_kinds()) {
    if (table->kind->plural.empty()) continue;
    ServedResource resource = describe_built_in(*table);
    if (resource.collection == "events.events.k8s.io") {
      resource.collection = core_events->collection;
      resource.stored_as = core_events;
    } else if (resource.api_version == "autoscaling/v1") {
      resource.collection = resource.api.plural + ".v1.autoscaling";
    }
    all.push_back(std::make_shared<const ServedResource>(std::move(resource)));
  }
  return all;
}

const std::vector<Served>& built_in_resources() {
  static const std::vector<Served> all = describe_built_ins();
  return all;
}

ServedResource describe_custom(const Json& definition, const Json& version, std::int64_t revision) {
  const Json& names = lookup::at(definition, "status", "acceptedNames");
  ServedResource resource{
      .singular = std::string(lookup::text(names, "singular")),
      .list_kind = std::string(lookup::text(names, "listKind")),
      .verbs = {"delete", "deletecollection", "get", "list", "patch", "create", "update", "watch"},
      .short_names = listed_names(lookup::at(names, "shortNames")),
      .categories = listed_names(lookup::at(names, "categories")),
      .served = lookup::flag(version, "served"),
      .custom = Kind::custom(definition, lookup::text(version, "name")),
      .defined_at = revision};
  resource.api = resource.custom->resource();
  resource.api_version = resource.api.api_version();
  resource.collection = resource.api.qualified_plural();
  if (resource.custom->has_status()) resource.subresources.emplace_back("status");
  if (resource.custom->has_scale()) resource.subresources.emplace_back("scale");
  if (const Json& conversion = lookup::at(definition, "spec", "conversion");
      lookup::text(conversion, "strategy") == "Webhook") {
    resource.conversion_webhook = lookup::at(conversion, "webhook");
  }
  if (lookup::flag(version, "deprecated")) {
    const Json& warning = lookup::at(version, "deprecationWarning");
    resource.deprecation =
        lookup::has(warning)
            ? std::string(lookup::text(warning))
            : fmt::format("{} {} is deprecated", resource.api_version, resource.api.kind);
  }
  return resource;
}

}  // namespace

template <class Test>
Served Catalog::first(Test test) const {
  for (const Served& resource : built_in_resources()) {
    if (test(*resource)) return resource;
  }
  for (const auto& entry : custom_) {
    for (const Served& resource : entry.second) {
      if (test(*resource)) return resource;
    }
  }
  return nullptr;
}

Served Catalog::find(std::string_view group, std::string_view version,
                     std::string_view plural) const {
  return first([&](const ServedResource& resource) {
    return resource.api.plural == plural && resource.api.group == group &&
           resource.api.version == version && resource.served;
  });
}

Served Catalog::find_kind(std::string_view api_version, std::string_view kind) const {
  return first([&](const ServedResource& resource) {
    return resource.api.kind == kind && resource.api_version == api_version && resource.served;
  });
}

Served Catalog::storage_of(std::string_view collection) const {
  return first([&](const ServedResource& resource) {
    return resource.collection == collection && !resource.stored_as;
  });
}

std::vector<Served> Catalog::all() const {
  std::vector<Served> served = built_in_resources();
  for (const auto& entry : custom_) {
    std::ranges::copy_if(entry.second, std::back_inserter(served),
                         [](const Served& resource) { return resource->served; });
  }
  return served;
}

bool Catalog::is_built_in_group(std::string_view group) {
  return std::ranges::any_of(built_in_resources(),
                             [&](const Served& resource) { return resource->api.group == group; });
}

void Catalog::define(const Json& definition, std::int64_t revision) {
  const std::string name(MetadataView(definition).name());
  const auto has_name = [&](const Served& resource) {
    return resource->collection == name || resource->api.qualified_plural() == name;
  };
  if (std::ranges::any_of(built_in_resources(), has_name)) return;

  const JsonArray& declared = lookup::items(definition, "spec", "versions");
  const auto* stored = std::ranges::find_if(
      declared, [](const Json& version) { return lookup::flag(version, "storage"); });
  if (stored == declared.end()) return;
  std::vector<Served> versions{
      std::make_shared<const ServedResource>(describe_custom(definition, *stored, revision))};
  for (const Json& version : declared) {
    if (lookup::flag(version, "storage")) continue;
    ServedResource resource = describe_custom(definition, version, revision);
    resource.stored_as = versions.front();
    versions.push_back(std::make_shared<const ServedResource>(std::move(resource)));
  }
  custom_[name] = std::move(versions);
}

void Catalog::undefine(std::string_view name) { custom_.erase(std::string(name)); }

std::vector<Served> Catalog::versions_of(std::string_view name) const {
  const auto found = custom_.find(name);
  return found == custom_.end() ? std::vector<Served>() : found->second;
}

}  // namespace kubeloop::fake::detail
