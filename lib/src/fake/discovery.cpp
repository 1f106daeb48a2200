#include "fake/discovery.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <tuple>

#include "fake/kinds/newer_fields.hpp"
#include "fake/kinds/openapi.hpp"
#include "fake/openapi_v2.hpp"
#include "fake/refusal.hpp"
#include "fake/representation.hpp"

namespace kubeloop::fake::detail {
namespace {

struct DiscoveredVersion {
  std::string name{};
  std::string api_version{};
  std::vector<Served> resources{};
};

struct DiscoveredGroup {
  std::string name{};
  /// The preferred one first.
  std::vector<DiscoveredVersion> versions{};
};

/// Sorts stable before beta before alpha, each with the highest numbers first, and then the rest.
auto version_preference(std::string_view version) {
  const auto take_number = [](std::string_view& text) {
    unsigned number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    text.remove_prefix(static_cast<std::size_t>(end - text.data()));
    return error == std::errc() ? std::int64_t{number} : -1;
  };
  std::string_view rest = version.substr(version.starts_with('v') ? 1 : version.size());
  const std::int64_t major = take_number(rest);
  int stage = 0;
  if (rest.starts_with("beta") || rest.starts_with("alpha")) {
    stage = rest.front() == 'b' ? 1 : 2;
    rest.remove_prefix(stage == 1 ? 4 : 5);
  }
  const std::int64_t minor = stage == 0 ? 0 : take_number(rest);
  using Key = std::tuple<int, std::int64_t, std::int64_t, std::string_view>;
  if (major < 0 || minor < 0 || !rest.empty()) return Key{3, 0, 0, version};
  return Key{stage, -major, -minor, version};
}

template <class Entry>
Entry& discovered_entry(std::vector<Entry>& entries, const std::string& name) {
  const auto found = std::ranges::find(entries, name, &Entry::name);
  return found != entries.end() ? *found : entries.emplace_back(Entry{.name = name});
}

/// The core group is first.
std::vector<DiscoveredGroup> discover_groups(const Catalog& catalog) {
  std::vector<DiscoveredGroup> groups(1);
  for (const Served& resource : catalog.all()) {
    DiscoveredGroup& group = discovered_entry(groups, resource->api.group);
    DiscoveredVersion& version = discovered_entry(group.versions, resource->api.version);
    version.api_version = resource->api_version;
    version.resources.push_back(resource);
  }
  for (DiscoveredGroup& group : groups) {
    std::ranges::sort(group.versions, {}, [](const DiscoveredVersion& version) {
      return version_preference(version.name);
    });
  }
  return groups;
}

JsonArray json_names(const std::vector<std::string>& names) {
  return JsonArray(names.begin(), names.end());
}

struct SubresourceFacts {
  /// Its version is empty if the subresource has the kind of its resource.
  ApiResource kind{};
  std::vector<std::string> verbs{};
};

SubresourceFacts subresource_facts(const ServedResource& resource, std::string_view name) {
  const std::vector<std::string> editable{"get", "patch", "update"};
  const ApiResource own{.kind = resource.api.kind};
  if (name == "scale") return {{"autoscaling", "v1", "Scale"}, editable};
  if (name == "eviction") return {{"policy", "v1", "Eviction"}, {"create"}};
  if (name == "token") return {{"authentication.k8s.io", "v1", "TokenRequest"}, {"create"}};
  if (name == "binding") return {{.kind = "Binding"}, {"create"}};
  if (name == "finalize") return {own, {"update"}};
  if (name == "log") return {own, {"get"}};
  if (name == "exec") return {{.kind = "PodExecOptions"}, {"create", "get"}};
  if (name == "attach") return {{.kind = "PodAttachOptions"}, {"create", "get"}};
  if (name == "portforward") return {{.kind = "PodPortForwardOptions"}, {"create", "get"}};
  if (name == "proxy") {
    return {{.kind = own.kind + "ProxyOptions"}, {"create", "delete", "get", "patch", "update"}};
  }
  return {own, editable};
}

void add_verbs_and_aliases(JsonObject& entry, const ServedResource& resource) {
  entry["verbs"] = json_names(resource.verbs);
  if (!resource.short_names.empty()) entry["shortNames"] = json_names(resource.short_names);
  if (!resource.categories.empty()) entry["categories"] = json_names(resource.categories);
}

Json legacy_resource_list(const DiscoveredVersion& version) {
  JsonArray entries;
  for (const Served& resource : version.resources) {
    JsonObject entry{{"name", resource->api.plural},
                     {"singularName", resource->singular},
                     {"namespaced", resource->namespaced()},
                     {"kind", resource->api.kind}};
    add_verbs_and_aliases(entry, *resource);
    entries.push_back(std::move(entry));
    for (const std::string& name : resource->subresources) {
      const SubresourceFacts facts = subresource_facts(*resource, name);
      JsonObject part{{"name", resource->api.plural + '/' + name},
                      {"singularName", ""},
                      {"namespaced", resource->namespaced()},
                      {"kind", facts.kind.kind},
                      {"verbs", json_names(facts.verbs)}};
      if (!facts.kind.version.empty()) {
        part["group"] = facts.kind.group;
        part["version"] = facts.kind.version;
      }
      entries.push_back(std::move(part));
    }
  }
  return JsonObject{{"kind", "APIResourceList"},
                    {"apiVersion", "v1"},
                    {"groupVersion", version.api_version},
                    {"resources", entries}};
}

JsonObject legacy_group(const DiscoveredGroup& group) {
  JsonArray versions;
  for (const DiscoveredVersion& version : group.versions) {
    versions.push_back(
        JsonObject{{"groupVersion", version.api_version}, {"version", version.name}});
  }
  return {{"name", group.name}, {"versions", versions}, {"preferredVersion", versions.front()}};
}

Json aggregated_resource(const ServedResource& resource) {
  // As on a real server, only a custom resource repeats its own group and version.
  const auto response_kind = [&](const ApiResource& kind) {
    const ApiResource& origin = resource.custom && kind.version.empty() ? resource.api : kind;
    return JsonObject{{"group", origin.group}, {"version", origin.version}, {"kind", kind.kind}};
  };
  JsonObject entry{{"resource", resource.api.plural},
                   {"responseKind", response_kind({.kind = resource.api.kind})},
                   {"scope", resource.namespaced() ? "Namespaced" : "Cluster"},
                   {"singularResource", resource.singular}};
  add_verbs_and_aliases(entry, resource);
  JsonArray parts;
  for (const std::string& name : resource.subresources) {
    const SubresourceFacts facts = subresource_facts(resource, name);
    parts.push_back(JsonObject{{"subresource", name},
                               {"responseKind", response_kind(facts.kind)},
                               {"verbs", json_names(facts.verbs)}});
  }
  if (!parts.empty()) entry["subresources"] = std::move(parts);
  return entry;
}

Json aggregated_groups(std::span<const DiscoveredGroup> groups) {
  JsonArray items;
  for (const DiscoveredGroup& group : groups) {
    JsonArray versions;
    for (const DiscoveredVersion& version : group.versions) {
      JsonArray resources;
      for (const Served& resource : version.resources) {
        resources.push_back(aggregated_resource(*resource));
      }
      versions.push_back(JsonObject{
          {"version", version.name}, {"resources", resources}, {"freshness", "Current"}});
    }
    JsonObject metadata;
    if (!group.name.empty()) metadata["name"] = group.name;
    items.push_back(JsonObject{{"metadata", metadata}, {"versions", versions}});
  }
  return JsonObject{{"kind", "APIGroupDiscoveryList"},
                    {"apiVersion", "apidiscovery.k8s.io/v2"},
                    {"metadata", JsonObject()},
                    {"items", items}};
}

Reply json_document(const Json& document) {
  return make_reply(200, "application/json", write_json(document) + '\n');
}

bool wants_aggregated_discovery(const HttpRequest& request) {
  for (const MediaRange& range : MediaRange::parse(request.headers.get("Accept").value_or(""))) {
    if (range.type != "application/json") continue;
    if (range.as.empty()) return false;
    if (range.as == "APIGroupDiscoveryList" && range.version == "v2") return true;
  }
  return false;
}

Reply answer_root(std::span<const DiscoveredGroup> groups, bool core, const HttpRequest& request) {
  if (wants_aggregated_discovery(request)) {
    return make_reply(200, "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList",
                      write_json(aggregated_groups(core ? groups.first(1) : groups.subspan(1))));
  }
  if (core) {
    return json_document(JsonObject{{"kind", "APIVersions"},
                                    {"versions", json_names({"v1"})},
                                    {"serverAddressByClientCIDRs", JsonArray()}});
  }
  JsonArray entries;
  for (const DiscoveredGroup& group : groups.subspan(1)) entries.push_back(legacy_group(group));
  return json_document(
      JsonObject{{"kind", "APIGroupList"}, {"apiVersion", "v1"}, {"groups", entries}});
}

std::string version_path(const DiscoveredGroup& group, const DiscoveredVersion& version) {
  return (group.name.empty() ? "api/" : "apis/") + version.api_version;
}

Json openapi_index(const std::vector<DiscoveredGroup>& groups) {
  JsonObject paths;
  for (const DiscoveredGroup& group : groups) {
    for (const DiscoveredVersion& version : group.versions) {
      // No hash in the address: with one, kubectl would keep the document for good.
      const std::string path = version_path(group, version);
      paths[path].emplace_object()["serverRelativeURL"] = "/openapi/v3/" + path;
    }
  }
  JsonObject index;
  index["paths"] = std::move(paths);
  return index;
}

Json openapi_of(const DiscoveredVersion& version) {
  std::vector<std::shared_ptr<const Kind>> kinds;
  kinds.reserve(version.resources.size());
  for (const Served& resource : version.resources) {
    kinds.push_back(resource->custom ? resource->custom : Kind::built_in(*resource->table));
  }
  return openapi_document(kinds);
}

Json release_version() {
  return JsonObject{{"major", "1"},
                    {"minor", std::to_string(modelled_release)},
                    {"gitVersion", fmt::format("v1.{}.0+kubeloop-fake", modelled_release)},
                    {"gitCommit", ""},
                    {"gitTreeState", ""},
                    {"buildDate", ""},
                    {"goVersion", ""},
                    {"compiler", ""},
                    {"platform", ""}};
}

std::optional<Reply> find_document(const Catalog& catalog, const HttpRequest& request,
                                   const std::string& path) {
  if (path == "version") return json_document(release_version());
  if (path == "healthz" || path == "livez" || path == "readyz") {
    return make_reply(200, "text/plain; charset=utf-8", "ok");
  }
  if (path == "openapi/v2" && request.headers.get("Accept").value_or("").ends_with("+protobuf")) {
    return make_reply(200, "application/com.github.proto-openapi.spec.v2.v1.0+protobuf",
                      openapi_v2_protobuf(catalog));
  }
  const std::vector<DiscoveredGroup> groups = discover_groups(catalog);
  if (path == "api" || path == "apis") return answer_root(groups, path == "api", request);
  if (path == "openapi/v3") return json_document(openapi_index(groups));
  for (const DiscoveredGroup& group : groups) {
    if (path == "apis/" + group.name) {
      JsonObject document = legacy_group(group);
      document["kind"] = "APIGroup";
      document["apiVersion"] = "v1";
      return json_document(document);
    }
    for (const DiscoveredVersion& version : group.versions) {
      const std::string own = version_path(group, version);
      if (path == own) return json_document(legacy_resource_list(version));
      if (path == "openapi/v3/" + own) return json_document(openapi_of(version));
    }
  }
  return std::nullopt;
}

}  // namespace

Reply answer_discovery(const Catalog& catalog, const HttpRequest& request, const Target& target) {
  std::string path;
  for (const std::string& segment : target.segments) path += (path.empty() ? "" : "/") + segment;
  std::optional<Reply> reply = find_document(catalog, request, path);
  if (!reply) return answer_unknown_path(target);
  if (request.method != HttpMethod::get && request.method != HttpMethod::head) {
    throw Refusal::method_not_allowed();
  }
  return std::move(*reply);
}

Reply answer_unknown_path(const Target& target) {
  const std::vector<std::string>& segments = target.segments;
  if (segments.size() > 1 && (segments[0] == "api" ||
                              (segments[0] == "apis" && Catalog::is_built_in_group(segments[1])))) {
    return make_reply(404, "application/json", write_json(Refusal::no_such_path().status()) + '\n');
  }
  return make_reply(404, "text/plain; charset=utf-8", "404 page not found\n");
}

Reply make_reply(int status, std::string_view content_type, std::string body) {
  Reply reply{.status = status, .body = std::move(body)};
  reply.headers.add("Content-Type", content_type);
  return reply;
}

}  // namespace kubeloop::fake::detail
