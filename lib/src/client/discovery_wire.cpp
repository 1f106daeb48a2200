#include "client/discovery_wire.hpp"

#include <kubeloop/object/codec.hpp>
#include <kubeloop/object/fields.hpp>

#include "base/ascii.hpp"

namespace kubeloop::detail {
namespace discovery_wire {

using Words = std::vector<std::string>;

struct ResponseKind {
  std::string group{};
  std::string version{};
  std::string kind{};
};
KUBELOOP_FIELDS(ResponseKind, group, version, kind)

struct Subresource {
  std::string subresource{};
  ResponseKind response_kind{};
  Words verbs{};
};
KUBELOOP_FIELDS(Subresource, subresource, response_kind, verbs)

struct Entry {
  std::string resource{};
  ResponseKind response_kind{};
  std::string scope{};
  std::string singular_resource{};
  Words verbs{};
  Words short_names{};
  Words categories{};
  std::vector<Subresource> subresources{};
};
KUBELOOP_FIELDS(Entry, resource, response_kind, scope, singular_resource, verbs, short_names,
                categories, subresources)

struct Version {
  std::string version{};
  std::vector<Entry> resources{};
  std::string freshness{};
};
KUBELOOP_FIELDS(Version, version, resources, freshness)

struct GroupName {
  std::string name{};
};
KUBELOOP_FIELDS(GroupName, name)

struct Group {
  GroupName metadata{};
  std::vector<Version> versions{};
};
KUBELOOP_FIELDS(Group, metadata, versions)

struct LegacyGroup {
  std::string name{};
  std::vector<Version> versions{};
  Version preferred_version{};
};
KUBELOOP_FIELDS(LegacyGroup, name, versions, preferred_version)

/// A reply has one of the three lists.
struct Root {
  std::string kind{};
  std::vector<Group> items{};
  std::vector<LegacyGroup> groups{};
  Words versions{};
};
KUBELOOP_FIELDS(Root, kind, items, groups, versions)

struct LegacyEntry {
  std::string name{};
  std::string singular_name{};
  bool namespaced{};
  std::string group{};
  std::string version{};
  std::string kind{};
  Words verbs{};
  Words short_names{};
  Words categories{};
};
KUBELOOP_FIELDS(LegacyEntry, name, singular_name, namespaced, group, version, kind, verbs,
                short_names, categories)

struct LegacyList {
  std::vector<LegacyEntry> resources{};
};
KUBELOOP_FIELDS(LegacyList, resources)

namespace {

DiscoveredSubresource discovered(const ListedVersion& listed, const Subresource& entry) {
  const ResponseKind& answer = entry.response_kind;
  const ApiResource own{.group = answer.group, .version = answer.version};
  return {.name = entry.subresource,
          .api_version = answer.version.empty() ? listed.api_version() : own.api_version(),
          .kind = answer.kind,
          .verbs = entry.verbs};
}

/// An entry with no kind only holds subresources.
std::vector<DiscoveredResource> discovered(const ListedVersion& listed,
                                           const std::vector<Entry>& entries) {
  std::vector<DiscoveredResource> all;
  for (const Entry& entry : entries) {
    const std::string& kind = entry.response_kind.kind;
    if (kind.empty() || entry.resource.empty()) continue;
    DiscoveredResource found{
        .resource = {.group = listed.group,
                     .version = listed.version,
                     .kind = kind,
                     .plural = entry.resource,
                     .scope = entry.scope == "Namespaced" ? Scope::namespaced : Scope::cluster},
        .singular = entry.singular_resource.empty() ? to_lower(kind) : entry.singular_resource,
        .short_names = entry.short_names,
        .categories = entry.categories,
        .verbs = entry.verbs};
    for (const Subresource& sub : entry.subresources) {
      found.subresources.push_back(discovered(listed, sub));
    }
    all.push_back(std::move(found));
  }
  return all;
}

Entry entry_for(const DiscoveredResource& found) {
  Entry entry{.resource = found.resource.plural,
              .response_kind = {.kind = found.resource.kind},
              .scope = found.resource.scope == Scope::namespaced ? "Namespaced" : "Cluster",
              .singular_resource = found.singular,
              .verbs = found.verbs,
              .short_names = found.short_names,
              .categories = found.categories};
  for (const DiscoveredSubresource& sub : found.subresources) {
    entry.subresources.push_back(
        {.subresource = sub.name,
         .response_kind = {.group = std::string(group_of(sub.api_version)),
                           .version = sub.api_version.substr(sub.api_version.find('/') + 1),
                           .kind = sub.kind},
         .verbs = sub.verbs});
  }
  return entry;
}

}  // namespace
}  // namespace discovery_wire

std::vector<ListedVersion> read_discovery_root(const Json& reply) {
  auto root = from_json<discovery_wire::Root>(reply);
  if (!root.kind.starts_with("API") && root.groups.empty() && root.versions.empty()) {
    throw DecodeError("the reply is no discovery document");
  }
  std::vector<ListedVersion> all;
  for (const auto& group : root.items) {
    for (const auto& version : group.versions) {
      ListedVersion listed{.group = group.metadata.name, .version = version.version};
      if (version.freshness == "Stale") {
        listed.failure = "the API server cannot reach the service behind it";
      } else {
        listed.resources = discovery_wire::discovered(listed, version.resources);
      }
      all.push_back(std::move(listed));
    }
  }
  for (const std::string& version : root.versions) {
    all.push_back({.version = version, .needs_request = true});
  }
  for (auto& group : root.groups) {
    const auto preferred = std::ranges::find(group.versions, group.preferred_version.version,
                                             &discovery_wire::Version::version);
    if (preferred != group.versions.end()) {
      std::rotate(group.versions.begin(), preferred, std::next(preferred));
    }
    for (const auto& version : group.versions) {
      all.push_back({.group = group.name, .version = version.version, .needs_request = true});
    }
  }
  return all;
}

std::vector<DiscoveredResource> read_resource_list(const ListedVersion& version,
                                                   const Json& reply) {
  std::vector<discovery_wire::Entry> entries;
  for (const auto& legacy : from_json<discovery_wire::LegacyList>(reply).resources) {
    const std::size_t slash = legacy.name.find('/');
    const std::string plural = legacy.name.substr(0, slash);
    auto entry = std::ranges::find(entries, plural, &discovery_wire::Entry::resource);
    if (entry == entries.end()) entry = entries.insert(entry, {.resource = plural});
    if (slash != std::string::npos) {
      entry->subresources.push_back(
          {.subresource = legacy.name.substr(slash + 1),
           .response_kind = {.group = legacy.group, .version = legacy.version, .kind = legacy.kind},
           .verbs = legacy.verbs});
      continue;
    }
    entry->response_kind.kind = legacy.kind;
    entry->scope = legacy.namespaced ? "Namespaced" : "Cluster";
    entry->singular_resource = legacy.singular_name;
    entry->verbs = legacy.verbs;
    entry->short_names = legacy.short_names;
    entry->categories = legacy.categories;
  }
  return discovery_wire::discovered(version, entries);
}

Json write_discovery_root(const std::vector<DiscoveredResource>& resources) {
  discovery_wire::Root root{.kind = "APIGroupDiscoveryList"};
  for (const DiscoveredResource& each : resources) {
    if (root.items.empty() || root.items.back().metadata.name != each.resource.group) {
      root.items.push_back({.metadata = {.name = each.resource.group}});
    }
    auto& versions = root.items.back().versions;
    if (versions.empty() || versions.back().version != each.resource.version) {
      versions.push_back({.version = each.resource.version});
    }
    versions.back().resources.push_back(discovery_wire::entry_for(each));
  }
  return to_json(root);
}

}  // namespace kubeloop::detail
