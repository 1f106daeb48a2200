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

std::vector<std::string> listed_names(JsonView list) {
  std::vector<std::string> names;
  for (const JsonView name : list.items()) names.emplace_back(name.text());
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

ServedResource describe_custom(const Json& definition, JsonView version, std::int64_t revision) {
  const JsonView names = JsonView(definition)["status"]["acceptedNames"];
  ServedResource resource{
      .singular = std::string(names["singular"].text()),
      .list_kind = std::string(names["listKind"].text()),
      .verbs = {"delete", "deletecollection", "get", "list", "patch", "create", "update", "watch"},
      .short_names = listed_names(names["shortNames"]),
      .categories = listed_names(names["categories"]),
      .served = version["served"].is_true(),
      .custom = Kind::custom(definition, version["name"].text()),
      .defined_at = revision};
  resource.api = resource.custom->resource();
  resource.api_version = resource.api.api_version();
  resource.collection = resource.api.qualified_plural();
  if (resource.custom->has_status()) resource.subresources.emplace_back("status");
  if (resource.custom->has_scale()) resource.subresources.emplace_back("scale");
  if (version["deprecated"].is_true()) {
    const JsonView warning = version["deprecationWarning"];
    resource.deprecation = warning.exists() ? std::string(warning.text())
                                            : fmt::format("{} {} is deprecated",
                                                          resource.api_version, resource.api.kind);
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

  const std::span<const Json> declared = JsonView(definition)["spec"]["versions"].items();
  const auto stored =
      std::ranges::find_if(declared, [](JsonView version) { return version["storage"].is_true(); });
  if (stored == declared.end()) return;
  std::vector<Served> versions{
      std::make_shared<const ServedResource>(describe_custom(definition, *stored, revision))};
  for (const JsonView version : declared) {
    if (version["storage"].is_true()) continue;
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
