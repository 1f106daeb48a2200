#include "controller/binding.hpp"

#include <algorithm>

#include "base/quote.hpp"

namespace kubeloop::detail {
namespace {

constexpr const char* controller_index = "controller";

std::vector<std::string> controller_uids(const CacheEntry& entry) {
  std::vector<std::string> uids;
  for (CachedOwner& owner : entry.owners()) {
    if (owner.controller) uids.push_back(std::move(owner.uid));
  }
  return uids;
}

void add_indexes(EntryStore& store, const SourceSpec& spec,
                 const std::shared_ptr<const void>& reconciler) {
  if (spec.role == Role::owned && !store.has_index(controller_index)) {
    // So that a child need not be decoded whole to be filed.
    FieldChain reads;
    if (const Field* metadata = spec.view.table->find("metadata")) {
      reads = {metadata, ObjectMeta::kubeloop_table.find("ownerReferences")};
    }
    store.add_index(controller_index, &controller_uids, std::move(reads));
  }
  for (const IndexSpec& index : spec.indexes) {
    // Each instance of a reconciler declares the same ones.
    if (store.has_index(index.name)) continue;
    store.add_index(index.name, [values = index.values, reconciler](const CacheEntry& entry) {
      return values(entry);
    });
  }
}

}  // namespace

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

Binding::Binding(const Declaration& declaration, std::shared_ptr<const SourceSpec> spec,
                 ClusterRuntime& cluster, Need need, const BindOptions& options,
                 const std::shared_ptr<const void>& reconciler)
    : spec_(std::move(spec)),
      cluster_(cluster.name()),
      split_(split_of(declaration, *spec_)),
      sieve_(options.holdings ? sieve_for(split_, declaration, options.holdings) : nullptr) {
  std::vector<std::string> namespaces = namespaces_of(view(), options.namespaces);
  if (namespaces.empty()) namespaces.emplace_back();
  // Each namespace has a cache of its own, and a share of the budget.
  std::size_t budget = view().decoded_budget.value_or(options.decoded_budget);
  if (budget != unlimited_budget) budget /= namespaces.size();
  // A transform cannot be compared, and an index cannot be taken off a cache that others share.
  const bool alone = view().transform || (need == Need::late && !spec_->indexes.empty());
  std::string owner = sieve_ ? sieve_name(split_, declaration) : "";
  if (alone) owner = spec_->id;
  RawTransform transform;
  if (view().transform)
    transform = [trimmed = view(), reconciler](void* object) { trim(trimmed, object); };

  const Client& client = cluster.own_client(ClusterRuntime::Writes::always);
  for (const std::string& name : namespaces) {
    // Spread out, so that all kinds do not resync at once.
    const InformerOptions informing{.labels = view().labels,
                                    .fields = view().fields,
                                    .resync = client.loop().jitter(options.resync, 0.1),
                                    .decoded_budget = budget};
    holds_.push_back(cluster.caches().open({client, view().resource, *view().table, name},
                                           {.options = informing,
                                            .transform = transform,
                                            .owner = owner,
                                            .need = need,
                                            .may_be_missing = view().optional,
                                            .sieve = sieve_}));
    caches_.push_back(std::make_unique<BoundCache>(name, holds_.back()->informer()));
    add_indexes(*caches_.back()->informer->store(), *spec_, reconciler);
  }
  was_missing_ = is_kind_missing();
}

void Binding::follow_health(const std::function<void(bool came_or_went)>& changed) {
  for (const auto& cache : caches_) {
    handlers_.push_back(cache->informer->on_health_change([this, &bound = *cache, changed] {
      bound.kind_proved = false;
      // The others are asked only if one of them may still lack the kind.
      const bool missing = bound.informer->is_kind_missing() || (was_missing_ && is_kind_missing());
      changed(std::exchange(was_missing_, missing) != missing);
    }));
  }
}

void Binding::follow_changes(const OnChange& handler) {
  for (const auto& cache : caches_) {
    handlers_.push_back(cache->informer->add_handler([this, handler](const RawChange& change) {
      if (change.after == nullptr) settled_.forget(change.before->uid());
      handler(change);
    }));
  }
}

void Binding::detach() {
  handlers_.clear();
  holds_.clear();
}

bool Binding::holds(const std::string& cluster_name, const ApiResource& resource) const {
  return view().resource.plural == resource.plural && view().resource.group == resource.group &&
         cluster_ == cluster_name;
}

std::span<const std::unique_ptr<BoundCache>> Binding::caches(
    const std::string& namespace_name) const {
  if (namespace_name.empty() || caches_.front()->namespace_.empty()) return caches_;
  return std::ranges::equal_range(caches_, namespace_name, {}, &BoundCache::namespace_);
}

bool Binding::lacks_optional_kind(const BoundCache& cache) const {
  return view().optional && cache.informer->is_kind_missing() && !cache.kind_proved;
}

void Binding::catch_up(std::uint64_t gain) const {
  for (const auto& cache : caches_) cache->informer->catch_up(gain);
}

bool Binding::has_answered(std::uint64_t gain) const {
  // This is asked after each cache's answer, so it begins with the one that it last waited for.
  for (std::size_t asked = 0; asked < caches_.size(); ++asked) {
    const InformerCore& informer = *caches_[awaited_]->informer;
    if (!(informer.is_loaded() && informer.has_caught_up(gain)) && !informer.last_error()) {
      return false;
    }
    awaited_ = (awaited_ + 1) % caches_.size();
  }
  return true;
}

bool Binding::has_readable_cache() const {
  return std::ranges::any_of(caches_, [this](const auto& cache) {
    return cache->informer->is_loaded() || lacks_optional_kind(*cache);
  });
}

bool Binding::is_kind_missing() const {
  return std::ranges::any_of(caches_, [](const auto& cache) {
    return cache->informer->is_kind_missing() && !cache->kind_proved;
  });
}

void Binding::check_readable(const std::string& namespace_name, TimePoint now,
                             std::uint64_t gain) const {
  for (const auto& cache : caches(namespace_name)) {
    const InformerCore& informer = *cache->informer;
    if ((informer.is_loaded() && informer.has_caught_up(gain)) || lacks_optional_kind(*cache)) {
      continue;
    }
    const std::optional<WatchFailure> failure = informer.last_error();
    const bool loading =
        !failure || cache->kind_proved ||
        (!is_refused(failure) && now - informer.failing_since().value_or(now) < cache_patience);
    throw CacheUnavailable(
        "the cache of " + informer.describe() +
            (cluster_.empty() ? "" : " of cluster " + quote(cluster_)) +
            " has not synced: " + (failure ? failure->message : "its list is still under way"),
        loading);
  }
}

EntryRef Binding::find(const ObjectKey& key) const {
  for (const auto& cache : caches(key.namespace_)) {
    if (lacks_optional_kind(*cache)) continue;
    if (EntryRef entry = cache->informer->find_entry(key)) return entry;
  }
  return nullptr;
}

RawSnapshot Binding::gather(const std::string& namespace_name,
                            const std::function<RawSnapshot(const EntryStore&)>& select) const {
  RawSnapshot whole;
  // They are in the order of their namespaces, so the whole is sorted as it is.
  for (const auto& cache : caches(namespace_name)) {
    if (lacks_optional_kind(*cache)) continue;
    RawSnapshot part = select(*cache->informer->store());
    if (caches_.size() == 1) return part;
    std::ranges::move(part.entries, std::back_inserter(whole.entries));
    std::ranges::move(part.skipped, std::back_inserter(whole.skipped));
  }
  return whole;
}

RawSnapshot Binding::all(const std::string& namespace_name, const Selector& labels) const {
  return gather(namespace_name,
                [&](const EntryStore& store) { return store.list({namespace_name, labels}); });
}

RawSnapshot Binding::indexed(const std::string& index, const std::string& value) const {
  return gather({}, [&](const EntryStore& store) { return store.by_index(index, value, {}); });
}

RawSnapshot Binding::controlled_by(const ObjectMeta& owner) const {
  RawSnapshot children = gather(owner.namespace_, [&](const EntryStore& store) {
    return store.by_index(controller_index, owner.uid, {});
  });
  // Anyone can write a UID into an object of their own namespace.
  std::erase_if(children.entries, [&](const auto& child) {
    return !owner.namespace_.empty() && child->key().namespace_ != owner.namespace_;
  });
  return children;
}

}  // namespace kubeloop::detail
