#include <algorithm>
#include <kubeloop/cache/detail/informer_core.hpp>
#include <kubeloop/controller/source.hpp>

#include "controller/inbox.hpp"

namespace kubeloop {
namespace detail {

void merge_into(RawSnapshot& whole, RawSnapshot more) {
  if (whole.entries.empty() && whole.skipped.empty()) {
    whole = std::move(more);
    return;
  }
  const auto key = [](const EntryRef& entry) -> const ObjectKey& { return entry->key(); };
  std::ranges::move(more.entries, std::back_inserter(whole.entries));
  std::ranges::sort(whole.entries, {}, key);
  whole.entries.erase(std::ranges::unique(whole.entries, {}, key).begin(), whole.entries.end());
  std::ranges::move(more.skipped, std::back_inserter(whole.skipped));
  std::ranges::sort(whole.skipped);
  whole.skipped.erase(std::ranges::unique(whole.skipped).begin(), whole.skipped.end());
}

SourceSpec& checked_source(const std::shared_ptr<SourceSpec>& source) {
  if (!source) throw InvalidArgument("this Source or Index is empty: assign it in setup()");
  return *source;
}

std::string SourceSpec::add_index(
    std::function<std::vector<std::string>(const CacheEntry&)> values) {
  if (!caches.empty())
    throw InvalidArgument("an index can be added only where its source is declared");
  indexes.push_back(
      {.name = id + '/' + std::to_string(indexes.size()), .values = std::move(values)});
  return indexes.back().name;
}

std::shared_ptr<const CacheEntry> SourceSpec::find(const ObjectKey& key) const {
  for (const Cache& cache : caches) {
    if (auto entry = cache.informer->find_entry(key)) return entry;
  }
  return nullptr;
}

bool SourceSpec::covers(const std::string& namespace_name) const {
  return std::ranges::any_of(caches, [&](const Cache& cache) {
    return cache.namespace_.empty() || cache.namespace_ == namespace_name;
  });
}

RawSnapshot SourceSpec::controlled_by(const ObjectMeta& owner) const {
  RawSnapshot children = indexed(indexes.front().name, owner.uid);
  // Anyone can write a UID into an object of their own namespace.
  std::erase_if(children.entries, [&](const auto& child) {
    return !owner.namespace_.empty() && child->key().namespace_ != owner.namespace_;
  });
  return children;
}

RawSnapshot SourceSpec::all(const std::string& namespace_name, const Selector& labels) const {
  RawSnapshot entries;
  for (const Cache& cache : caches) {
    merge_into(entries, cache.informer->store()->list({namespace_name, labels}));
  }
  return entries;
}

RawSnapshot SourceSpec::indexed(const std::string& index, const std::string& value) const {
  RawSnapshot entries;
  for (const Cache& cache : caches) {
    merge_into(entries, cache.informer->store()->by_index(index, value, {}));
  }
  return entries;
}

void trim(const ViewSpec& view, void* object) {
  if (!view.transform) return;
  ObjectMeta& metadata = metadata_of(*view.table, object);
  ObjectMeta kept{.name = metadata.name,
                  .namespace_ = metadata.namespace_,
                  .uid = metadata.uid,
                  .resource_version = metadata.resource_version,
                  .generation = metadata.generation,
                  .deletion_timestamp = metadata.deletion_timestamp,
                  .owner_references = metadata.owner_references,
                  .finalizers = metadata.finalizers};
  view.transform(object);
  kept.generate_name = std::move(metadata.generate_name);
  kept.creation_timestamp = metadata.creation_timestamp;
  kept.deletion_grace_period_seconds = metadata.deletion_grace_period_seconds;
  kept.labels = std::move(metadata.labels);
  kept.annotations = std::move(metadata.annotations);
  kept.managed_fields = std::move(metadata.managed_fields);
  metadata = std::move(kept);
}

std::shared_ptr<SourceSpec> Declaration::add_source(ViewSpec view, Role role) {
  if (role != Role::primary && view.resource.plural.empty()) {
    throw InvalidArgument(class_name +
                          " declares a dynamic or metadata-only view of no kind. Name one, as in "
                          "{.resource = resource_of<Secret>()}.");
  }
  auto source = std::make_shared<SourceSpec>();
  source->view = std::move(view);
  source->role = role;
  source->id = id + '/' + std::to_string(sources.size());
  if (role == Role::owned) {
    source->add_index([](const CacheEntry& entry) {
      std::vector<std::string> uids;
      for (const auto& owner : entry.owners()) {
        if (owner.controller) uids.emplace_back(owner.uid);
      }
      return uids;
    });
  }
  sources.push_back(source);
  return source;
}

std::vector<std::string> namespaces_of(const ViewSpec& view,
                                       const std::vector<std::string>& defaults) {
  if (view.resource.scope == Scope::cluster) return {};
  std::vector<std::string> names =
      view.namespaces.empty() && view.cluster.empty() ? defaults : view.namespaces;
  std::ranges::sort(names);
  names.erase(std::ranges::unique(names).begin(), names.end());
  // The empty name stands for all, and so takes in the others.
  return !names.empty() && names.front().empty() ? std::vector<std::string>() : names;
}

std::vector<Permission> Declaration::all_permissions(
    const std::vector<std::string>& default_namespaces) const {
  std::vector<Permission> all = permissions;
  const auto permit = [&](const ViewSpec& view, std::string_view subresource,
                          std::vector<std::string> verbs) {
    if (!view.cluster.empty()) return;
    all.push_back({.group = view.resource.group,
                   .resource = view.resource.plural + std::string(subresource),
                   .verbs = std::move(verbs),
                   .namespaces = namespaces_of(view, default_namespaces)});
  };
  for (const ResourceVerbs& use : uses) permit({.resource = use.resource}, "", use.verbs);
  for (const auto& source : sources) {
    permit(source->view, "", {"get", "list", "watch"});
    if (source->role != Role::owned) continue;
    permit(source->view, "", {"create", "update", "patch", "delete"});
    // Some clusters ask for this of whoever sets blockOwnerDeletion.
    permit(primary->view, "/finalizers", {"update"});
  }
  if (finalizer) permit(primary->view, "", {"patch"});
  if (writes_status) permit(primary->view, "/status", {"patch"});
  if (records_events && primary) {
    // The Events of a cluster-scoped object go into "default".
    const bool cluster_scoped = primary->view.resource.scope == Scope::cluster;
    permit({.resource = {.plural = "events"},
            .namespaces =
                cluster_scoped ? std::vector<std::string>{"default"} : primary->view.namespaces},
           "", {"create", "patch"});
  }
  return all;
}

}  // namespace detail

void ControllerHandle::trigger(const ObjectKey& key) const {
  if (!inbox_) throw InvalidArgument("this ControllerHandle is empty: get one from Manager::add");
  inbox_->send(key);
}

}  // namespace kubeloop
