// CustomResourceDefinitions.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/ascii.hpp"
#include "fake/kinds/rules.hpp"
#include "fake/kinds/structural.hpp"
#include "object/names.hpp"

namespace kubeloop::fake::detail {
namespace {

using kubeloop::detail::dns_1035_label_problem;

std::optional<std::string> kind_name_problem(std::string_view kind) {
  const auto problem = dns_1035_label_problem(kubeloop::detail::to_lower(kind));
  if (!problem) return std::nullopt;
  return "may have mixed case, but should otherwise match: " + *problem;
}

void validate_definition_group(const Check& definition) {
  const Check group = definition["spec"]["group"];
  group.required_name(kubeloop::detail::dns_subdomain_problem);
  if (!group.text().empty() && group.text().find('.') == std::string_view::npos) {
    group.invalid("should be a domain with at least one dot");
  }
  const std::string dotted = fmt::format(".{}", group.text());
  if (dotted.ends_with(".k8s.io") || dotted.ends_with(".kubernetes.io")) {
    definition["metadata"]["annotations"]
        .entry("api-approved.kubernetes.io")
        .required(R"(protected groups must have approval annotation "api-approved.kubernetes.io")");
  }
}

void validate_definition_names(const Check& names) {
  names["plural"].required_name(dns_1035_label_problem);
  names["singular"].required_name(dns_1035_label_problem);
  names["kind"].required_name(kind_name_problem);
  names["listKind"].required_name(kind_name_problem);
  if (names["listKind"] && names["kind"].json() == names["listKind"].json()) {
    names["listKind"].invalid("kind and listKind may not be the same");
  }
  for (const char* list : {"shortNames", "categories"}) {
    for (const Check& name : names[list].items()) name.follows(dns_1035_label_problem);
  }
}

void validate_scale_paths(const Check& scale) {
  if (!scale) return;
  for (const auto& [key, part] :
       {std::pair("specReplicasPath", ".spec"), {"statusReplicasPath", ".status"}}) {
    const Check path = scale[key];
    if (path.text().empty()) {
      path.missing();
    } else if (!path.text().starts_with(fmt::format("{}.", part))) {
      path.invalid(fmt::format("should be a json path under {}", part));
    }
  }
}

void validate_printer_columns(const Check& columns) {
  for (const Check& column : columns.items()) {
    column["name"].required();
    const std::set<std::string_view> types{"boolean", "date", "integer", "number", "string"};
    if (!types.contains(column["type"].text())) {
      column["type"].invalid("must be one of boolean,date,integer,number,string");
    }
    const Check path = column["jsonPath"].named(column.path() + ".JSONPath");
    path.required();
    if (!path.text().empty() && !path.text().starts_with('.')) {
      path.invalid("must be a simple json path starting with .");
    }
  }
}

// A part that all versions share is checked once, and a server then names it as a part of `spec`.
template <class Validate>
void validate_version_part(const std::vector<Check>& versions, const char* key,
                           const char* shared_path, Validate validate) {
  const bool is_shared = std::ranges::all_of(versions, [&](const Check& version) {
    return lookup::at(version.json(), key) == lookup::at(versions.front().json(), key);
  });
  for (const Check& version : versions) {
    if (is_shared) return validate(version[key].named(shared_path));
    validate(version[key]);
  }
}

void validate_definition_versions(const Check& list) {
  const std::vector<Check> versions = list.items();
  std::set<std::string_view> names;
  std::size_t stored = 0;
  for (const Check& version : versions) {
    version["name"].follows(dns_1035_label_problem);
    version["schema"]["openAPIV3Schema"].required();
    names.insert(version["name"].text());
    if (lookup::flag(version.json(), "storage")) ++stored;
  }
  const Json shown = JsonArray(names.begin(), names.end());
  if (names.size() != versions.size()) {
    list.add(Cause::invalid(list.path(), shown, "must contain unique version names"));
  }
  if (stored != 1) {
    list.add(Cause::invalid(list.path(), shown,
                            "must have exactly one version marked as storage version"));
  }
  validate_version_part(versions, "schema", "spec.validation", [](const Check& holder) {
    if (const Check schema = holder["openAPIV3Schema"]) validate_structural(schema);
  });
  validate_version_part(versions, "subresources", "spec.subresources",
                        [](const Check& holder) { validate_scale_paths(holder["scale"]); });
  validate_version_part(versions, "additionalPrinterColumns", "spec.additionalPrinterColumns",
                        validate_printer_columns);
}

void validate_stored_versions(const Check& definition) {
  const Check stored = definition["status"]["storedVersions"];
  if (stored.items().empty()) stored.invalid("must have at least one stored version");
  for (const Check& name : stored.items()) {
    const auto is_it = [&](const Json& version) {
      return lookup::at(version, "name") == name.json();
    };
    if (std::ranges::none_of(lookup::items(definition.json(), "spec", "versions"), is_it)) {
      name.invalid("missing from spec.versions; it was previously a storage version");
    }
  }
}

}  // namespace

void prepare_definition(const PendingWrite& write) {
  JsonArray stored = lookup::items(write.object, "status", "storedVersions");
  for (const Json& version : lookup::items(write.object, "spec", "versions")) {
    const Json& name = lookup::at(version, "name");
    if (lookup::flag(version, "storage") && std::ranges::count(stored, name) == 0) {
      stored.push_back(name);
    }
  }
  if (!stored.empty()) lookup::make(write.object, "status")["storedVersions"] = std::move(stored);
}

void validate_definition(const Check& definition, const Json& live) {
  const Check spec = definition["spec"];
  const Check name = definition["metadata"]["name"];
  if (name.text() != fmt::format("{}.{}", spec["names"]["plural"].text(), spec["group"].text())) {
    name.invalid(R"(must be spec.names.plural+"."+spec.group)");
  }
  validate_definition_group(definition);
  if (spec["scope"].text().empty()) {
    spec["scope"].missing();
  } else {
    spec["scope"].one_of({"Cluster", "Namespaced"});
  }
  validate_definition_versions(spec["versions"]);
  validate_definition_names(spec["names"]);
  spec["conversion"]["strategy"].one_of({"None", "Webhook"});
  if (lookup::flag(spec.json(), "preserveUnknownFields")) {
    spec["preserveUnknownFields"].invalid(
        "cannot set to true, set x-kubernetes-preserve-unknown-fields to true in "
        "spec.versions[*].schema instead");
  }
  validate_stored_versions(definition);
  if (live.is_null()) return;
  spec["scope"].unchanged_from(lookup::at(live, "spec", "scope"));
  spec["names"]["kind"].unchanged_from(lookup::at(live, "spec", "names", "kind"));
}

}  // namespace kubeloop::fake::detail
