#include "fake/store.hpp"

#include "fake/object_view.hpp"

namespace kubeloop::fake::detail {

Revision Store::commit(Address address, Json object) {
  Revision revision{.number = ++latest_, .address = std::move(address)};
  if (!object.is_null()) {
    lookup::make(object, "metadata")["resourceVersion"] = std::to_string(latest_);
    revision.after = std::make_shared<const Json>(std::move(object));
  }
  Collection& objects = collections_[revision.address.collection];
  const auto slot = objects.try_emplace(revision.address.key.to_string()).first;
  revision.before = std::exchange(slot->second, revision.after);
  if (!revision.after) objects.erase(slot);

  index_owners(revision);
  history_.push_back(revision);
  if (history_.size() > history_limit_) history_.pop_front();
  return revision;
}

void Store::index_owners(const Revision& revision) {
  for (const Json& owner : MetadataView(revision.before.get()).owners()) {
    const auto entry = dependents_.find(lookup::text(owner, "uid"));
    if (entry == dependents_.end()) continue;
    entry->second.erase(revision.address);
    if (entry->second.empty()) dependents_.erase(entry);
  }
  for (const Json& owner : MetadataView(revision.after.get()).owners()) {
    dependents_[std::string(lookup::text(owner, "uid"))].insert(revision.address);
  }
}

Stored Store::find(std::string_view collection, const ObjectKey& key) const {
  const auto objects = collections_.find(collection);
  if (objects == collections_.end()) return nullptr;
  const auto found = objects->second.find(key.to_string());
  return found == objects->second.end() ? nullptr : found->second;
}

std::vector<Stored> Store::list(std::string_view collection,
                                std::string_view namespace_name) const {
  return list_at(collection, namespace_name, latest_, "");
}

std::vector<Stored> Store::list_at(std::string_view collection, std::string_view namespace_name,
                                   std::int64_t revision, std::string_view start) const {
  const auto objects = collections_.find(collection);
  if (objects == collections_.end()) return {};
  const std::string prefix = namespace_name.empty() ? "" : std::string(namespace_name) + '/';
  start = std::max<std::string_view>(start, prefix);

  // Going back in time leaves, for each key that has changed since, the state that it had then.
  Collection earlier;
  for (auto undone = history_.rbegin(); undone != history_.rend() && undone->number > revision;
       ++undone) {
    if (undone->address.collection != collection) continue;
    std::string key = undone->address.key.to_string();
    if (key >= start && key.starts_with(prefix)) earlier[std::move(key)] = undone->before;
  }

  std::vector<Stored> found;
  auto old = earlier.begin();
  const auto take_old = [&] {
    if (old->second) found.push_back(old->second);
    ++old;
  };
  for (auto now = objects->second.lower_bound(start);
       now != objects->second.end() && now->first.starts_with(prefix); ++now) {
    while (old != earlier.end() && old->first <= now->first) take_old();
    if (!earlier.contains(now->first)) found.push_back(now->second);
  }
  while (old != earlier.end()) take_old();
  return found;
}

std::vector<std::string> Store::collections() const {
  std::vector<std::string> names;
  names.reserve(collections_.size());
  for (const auto& entry : collections_) names.push_back(entry.first);
  return names;
}

std::vector<Address> Store::dependents_of(std::string_view uid) const {
  const auto entry = dependents_.find(uid);
  if (entry == dependents_.end()) return {};
  return {entry->second.begin(), entry->second.end()};
}

std::set<Address> Store::all_dependents() const {
  std::set<Address> all;
  for (const auto& entry : dependents_) all.insert(entry.second.begin(), entry.second.end());
  return all;
}

}  // namespace kubeloop::fake::detail
