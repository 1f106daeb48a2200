#include "kinds.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/ascii.hpp"
#include "base/quote.hpp"
#include "object/names.hpp"

namespace kubeloop::codegen {
namespace {

using NameRule = std::optional<std::string> (*)(std::string_view);
constexpr std::string_view kind_extension = "x-kubernetes-group-version-kind";

std::optional<std::string> kind_name_problem(std::string_view name) {
  return detail::dns_1035_label_problem(detail::to_lower(name));
}

std::optional<std::string> api_group_problem(std::string_view name) {
  return name.empty() ? std::nullopt : detail::dns_subdomain_problem(name);
}

std::string checked_name(const Json& node, std::string_view name, NameRule rule) {
  if (const auto problem = rule(name)) throw InputFault(node, detail::quote(name) + ' ' + *problem);
  return std::string(name);
}

std::string name_at(const Json& object, std::string_view key, NameRule rule) {
  const Json& node = needed_member(object, key);
  return checked_name(node, text_in(node), rule);
}

bool says(const Json& object, std::string_view key, const Json& value) {
  const Json* member = member_of(object, key);
  return member != nullptr && *member == value;
}

Json with_sorted_keys(const Json& value) {
  if (const JsonArray* list = value.if_array()) {
    JsonArray sorted;
    for (const Json& item : *list) sorted.push_back(with_sorted_keys(item));
    return sorted;
  }
  if (!value.is_object()) return value;
  std::map<std::string_view, const Json*> members;
  for (const auto& entry : value.get_object()) members.emplace(entry.key(), &entry.value());
  JsonObject sorted;
  for (const auto& [key, member] : members) sorted[key] = with_sorted_keys(*member);
  return sorted;
}

/// Without what a server or kubectl added, so that it can be created again.
std::string portable_crd(const Json& crd, const ApiResource& resource) {
  JsonObject metadata;
  metadata["name"] = resource.qualified_plural();
  for (const char* key : {"labels", "annotations"}) {
    const Json* given = member_of(crd, "metadata");
    const Json* entries = given != nullptr ? member_of(*given, key) : nullptr;
    if (entries == nullptr) continue;
    JsonObject kept = mapping_in(*entries);
    for (const auto& entry : entries->get_object()) {
      if (!entry.value().is_null()) text_in(entry.value());
    }
    kept.erase("kubectl.kubernetes.io/last-applied-configuration");
    if (!kept.empty()) metadata[key] = std::move(kept);
  }
  JsonObject portable;
  portable["apiVersion"] = "apiextensions.k8s.io/v1";
  portable["kind"] = "CustomResourceDefinition";
  portable["metadata"] = std::move(metadata);
  portable["spec"] = crd.at("spec");
  return write_json(with_sorted_keys(portable));
}

void add_to_comma_list(std::string& list, std::string_view name) {
  list.append(list.empty() ? "" : ",").append(name);
}

KindSource crd_version_source(const Json& version, ApiResource resource, const std::string& crd) {
  resource.version = name_at(version, "name", &detail::dns_1035_label_problem);
  KindSource kind{
      .resource = std::move(resource),
      .schema = Schema(needed_member(needed_member(version, "schema"), "openAPIV3Schema"), nullptr),
      .crd = crd};
  if (const Json* subresources = member_of(version, "subresources")) {
    for (const char* name : {"scale", "status"}) {
      if (member_of(*subresources, name) != nullptr) add_to_comma_list(kind.subresources, name);
    }
  }
  if (says(version, "deprecated", true)) kind.remark = "This version is deprecated.";
  if (says(version, "served", false)) kind.remark = "This version is not served.";
  return kind;
}

std::vector<KindSource> kinds_in_crd(const Json& crd) {
  const Json& api_version = needed_member(crd, "apiVersion");
  if (api_version != "apiextensions.k8s.io/v1") {
    throw InputFault(
        api_version,
        "expected apiextensions.k8s.io/v1, the only version of CRDs that servers take");
  }
  const Json& spec = needed_member(crd, "spec");
  const Json& names = needed_member(spec, "names");
  const Json& scope = needed_member(spec, "scope");
  if (scope != "Cluster" && scope != "Namespaced") {
    throw InputFault(scope, "expected Namespaced or Cluster");
  }
  const ApiResource resource{.group = name_at(spec, "group", &detail::dns_subdomain_problem),
                             .kind = name_at(names, "kind", &kind_name_problem),
                             .plural = name_at(names, "plural", &detail::dns_1035_label_problem),
                             .scope = scope == "Cluster" ? Scope::cluster : Scope::namespaced};
  const Json& versions = needed_member(spec, "versions");
  if (list_in(versions).empty()) throw InputFault(versions, "a CRD needs a version");
  const std::string text = portable_crd(crd, resource);
  std::vector<KindSource> kinds;
  for (const Json& version : versions.get_array()) {
    kinds.push_back(crd_version_source(version, resource, text));
  }
  return kinds;
}

/// What a document's paths say about one resource.
struct Route {
  const Json* kind = nullptr;
  bool namespaced = false;
  std::set<std::string> subresources{};
};

std::vector<std::string> url_segments(std::string_view path) {
  std::vector<std::string> segments;
  for (const char letter : path) {
    if (letter == '/' || segments.empty()) segments.emplace_back();
    if (letter != '/') segments.back() += letter;
  }
  return segments;
}

/// By group version and plural.
using Routes = std::map<std::pair<std::string, std::string>, Route>;

void add_route(std::string_view path, const Json& operations, Routes& routes) {
  const std::vector<std::string> segments = url_segments(path);
  const bool core = path.starts_with("/api/");
  std::size_t at = core ? 2 : 3;
  if ((!core && !path.starts_with("/apis/")) || segments.size() <= at) return;
  const std::string api_version = core ? segments[1] : segments[1] + '/' + segments[2];
  const bool namespaced = segments.size() > at + 2 && segments[at + 1] == "{namespace}";
  if (namespaced) at += 2;
  if (segments[at] == "watch") return;
  Route& route = routes[{api_version, segments[at]}];
  route.namespaced = route.namespaced || namespaced;
  if (segments.size() > at + 2) {
    route.subresources.insert(segments[at + 2]);
    return;
  }
  for (const char* method : {"get", "post"}) {
    const Json* operation = member_of(operations, method);
    const Json* kind = operation != nullptr ? member_of(*operation, kind_extension) : nullptr;
    if (kind != nullptr) route.kind = kind;
  }
}

KindSource routed_source(const Json& document, const std::string& plural, const Route& route) {
  const Json& kind = *route.kind;
  const ApiResource resource{.group = name_at(kind, "group", &api_group_problem),
                             .version = name_at(kind, "version", &detail::dns_1035_label_problem),
                             .kind = name_at(kind, "kind", &kind_name_problem),
                             .plural = checked_name(kind, plural, &detail::dns_1035_label_problem),
                             .scope = route.namespaced ? Scope::namespaced : Scope::cluster};
  for (const auto& entry :
       mapping_in(needed_member(needed_member(document, "components"), "schemas"))) {
    const Json* kinds = member_of(entry.value(), kind_extension);
    if (kinds == nullptr || std::ranges::count(list_in(*kinds), kind) == 0) continue;
    const std::string_view name = entry.key();
    KindSource source{.resource = resource,
                      .schema = Schema(entry.value(), &document),
                      .schema_prefix = std::string(name.substr(0, name.rfind('.') + 1))};
    for (const auto& part : route.subresources) add_to_comma_list(source.subresources, part);
    return source;
  }
  throw InputFault(kind, "no schema under components has this " + std::string(kind_extension));
}

std::vector<KindSource> kinds_in_openapi(const Json& document) {
  Routes routes;
  for (const auto& entry : mapping_in(needed_member(document, "paths"))) {
    add_route(entry.key(), entry.value(), routes);
  }
  std::vector<KindSource> kinds;
  for (const auto& [key, route] : routes) {
    if (route.kind != nullptr) kinds.push_back(routed_source(document, key.second, route));
  }
  return kinds;
}

std::vector<KindSource> kinds_in_items(const Json& items) {
  std::vector<KindSource> kinds;
  for (const Json& item : list_in(items)) {
    std::ranges::move(kinds_in(item), std::back_inserter(kinds));
  }
  return kinds;
}

}  // namespace

std::vector<KindSource> kinds_in(const Json& document) {
  if (document.is_array()) return kinds_in_items(document);
  if (!document.is_object()) throw InputFault(document, "expected a CRD or an OpenAPI v3 document");
  if (const Json* version = member_of(document, "swagger")) {
    throw InputFault(*version, "this is OpenAPI v2; use a document from /openapi/v3");
  }
  if (member_of(document, "openapi") != nullptr) return kinds_in_openapi(document);
  const Json& kind_node = needed_member(document, "kind");
  const std::string_view kind = text_in(kind_node);
  if (kind == "CustomResourceDefinition") return kinds_in_crd(document);
  const Json* api_version = member_of(document, "apiVersion");
  if (kind == "List" || kind == "CustomResourceDefinitionList") {
    const Json* items = member_of(document, "items");
    if (items != nullptr) return kinds_in_items(*items);
  } else if (api_version != nullptr && group_of(text_in(*api_version)) == "apiextensions.k8s.io") {
    throw InputFault(kind_node, "expected CustomResourceDefinition");
  }
  return {};
}

}  // namespace kubeloop::codegen
