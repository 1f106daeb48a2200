#include <algorithm>
#include <kubeloop/cache/detail/entry_store.hpp>
#include <kubeloop/client/api_error.hpp>
#include <map>
#include <mutex>
#include <set>
#include <shared_mutex>

#include "base/quote.hpp"
#include "cache/log_budget.hpp"

namespace kubeloop::detail {
namespace {

/// Where one index files one entry. Empty if it could not be indexed.
using IndexValues = std::optional<std::vector<std::string>>;

struct StoreSlot {
  EntryRef entry{};
  /// For each index. They are kept so that a removal needs neither decoding nor user code.
  std::vector<IndexValues> filed{};
};

struct StoreSlotOrder {
  using is_transparent = void;

  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): used within one comparison.
  static const ObjectKey& key(const ObjectKey& wanted) { return wanted; }
  static const ObjectKey& key(const StoreSlot& slot) { return slot.entry->key(); }
  static const ObjectKey& key(const StoreSlot* slot) { return key(*slot); }
  static const ObjectKey& key(const std::unique_ptr<StoreSlot>& slot) { return key(*slot); }

  bool operator()(const auto& left, const auto& right) const { return key(left) < key(right); }
};

using StoreSlotSet = std::set<const StoreSlot*, StoreSlotOrder>;

struct StoreIndex {
  std::string name{};
  RawIndexFunction function{};
  std::map<std::string, StoreSlotSet, std::less<>> by_value{};
  StoreSlotSet unindexed{};

  void file(const StoreSlot& slot, const IndexValues& values) {
    if (!values) {
      unindexed.insert(&slot);
      return;
    }
    for (const std::string& value : *values) by_value[value].insert(&slot);
  }

  void unfile(const StoreSlot& slot, const IndexValues& values) {
    if (!values) {
      unindexed.erase(&slot);
      return;
    }
    for (const std::string& value : *values) {
      // A function may give one value twice.
      const auto found = by_value.find(value);
      if (found == by_value.end()) continue;
      found->second.erase(&slot);
      if (found->second.empty()) by_value.erase(found);
    }
  }
};

bool is_same_object_state(const CacheEntry& left, const CacheEntry& right) {
  return !left.resource_version().empty() && left.resource_version() == right.resource_version() &&
         left.uid() == right.uid();
}

}  // namespace

/// Members change only under both mutexes, so either is enough to read them.
struct EntryStore::State {
  State(ApiResource stored, Logger logger) : resource(std::move(stored)), log(std::move(logger)) {}

  [[nodiscard]] EntryRef find(const ObjectKey& key) const {
    const auto found = slots.find(key);
    return found == slots.end() ? nullptr : (*found)->entry;
  }

  [[nodiscard]] const StoreIndex& index_named(std::string_view name) const {
    const auto found = std::ranges::find(indexes, name, &StoreIndex::name);
    if (found != indexes.end()) return *found;
    throw InvalidArgument("the cache of " + plural() + " has no index " + quote(name) +
                          ". Add it with add_index.");
  }

  [[nodiscard]] std::string plural() const {
    return resource.plural.empty() ? "objects" : printable(resource.qualified_plural());
  }

  /// Visits the entries of a sorted set of slots that pass the filter.
  template <class Slots, class Visit>
  void select(const Slots& among, const CacheFilter& filter, Visit visit) const {
    const bool everywhere = filter.namespace_.empty() || resource.scope == Scope::cluster;
    auto next = everywhere ? among.begin() : among.lower_bound(ObjectKey{filter.namespace_, ""});
    for (; next != among.end(); ++next) {
      const EntryRef& entry = (*next)->entry;
      if (!everywhere && entry->key().namespace_ != filter.namespace_) break;
      if (filter.labels.matches([&](const std::string& key) { return entry->label(key); })) {
        visit(entry);
      }
    }
  }

  IndexValues values_of(const StoreIndex& index, const CacheEntry& entry) {
    try {
      return index.function(entry);
    } catch (const std::exception& error) {
      // An object that cannot be decoded was logged when it arrived.
      if (entry.is_readable() && index_failures.spend()) {
        log.error("an index function failed", {{"resource", plural()},
                                               {"index", index.name},
                                               {"object", entry.key().to_string()},
                                               {"error", error.what()},
                                               {"failures", index_failures.count()}});
      }
      return std::nullopt;
    }
  }

  /// Null if the delta needs no new slot.
  std::unique_ptr<StoreSlot> prepare(const RawDelta& delta) {
    if (delta.type == DeltaType::deleted || delta.type == DeltaType::sync) return nullptr;
    if (delta.type == DeltaType::replaced) {
      const EntryRef stored = find(delta.entry->key());
      if (stored && is_same_object_state(*stored, *delta.entry)) return nullptr;
    }
    auto slot = std::make_unique<StoreSlot>(StoreSlot{.entry = delta.entry});
    for (const StoreIndex& index : indexes) slot->filed.push_back(values_of(index, *delta.entry));
    return slot;
  }

  /// Gives the entry that was there, or null.
  EntryRef erase(const ObjectKey& key) {
    const auto found = slots.find(key);
    if (found == slots.end()) return nullptr;
    const StoreSlot& slot = **found;
    for (std::size_t i = 0; i < indexes.size(); ++i) indexes[i].unfile(slot, slot.filed[i]);
    EntryRef entry = slot.entry;
    slots.erase(found);
    return entry;
  }

  void put(std::unique_ptr<StoreSlot> slot, bool initial, std::vector<RawChange>& changes) {
    const EntryRef after = slot->entry;
    EntryRef before = erase(after->key());
    for (std::size_t i = 0; i < indexes.size(); ++i) indexes[i].file(*slot, slot->filed[i]);
    slots.insert(std::move(slot));

    if (before && before->uid() == after->uid()) {
      changes.push_back({.type = ChangeType::updated, .before = std::move(before), .after = after});
      return;
    }
    if (before) {
      changes.push_back({.type = ChangeType::deleted, .before = before, .tombstone = true});
    }
    changes.push_back({.type = ChangeType::added, .after = after, .initial = initial});
  }

  void remove(const RawDelta& delta, std::vector<RawChange>& changes) {
    const EntryRef before = erase(delta.entry->key());
    if (!before) return;
    const bool same = before->uid() == delta.entry->uid();
    changes.push_back({.type = ChangeType::deleted,
                       .before = same ? delta.entry : before,
                       .tombstone = delta.tombstone || !same});
  }

  void repeat(const ObjectKey& key, std::vector<RawChange>& changes) const {
    const EntryRef entry = find(key);
    if (!entry) return;
    changes.push_back(
        {.type = ChangeType::updated, .before = entry, .after = entry, .resync = true});
  }

  const ApiResource resource;
  const Logger log;
  /// Held through a whole change, index functions included.
  std::mutex writing;
  /// Held alone only while members change.
  std::shared_mutex reading;
  std::set<std::unique_ptr<StoreSlot>, StoreSlotOrder> slots;
  std::vector<StoreIndex> indexes;
  std::string resource_version;
  bool listed = false;
  LogBudget index_failures;
};

EntryStore::EntryStore(ApiResource resource, Logger log)
    : state_(std::make_unique<State>(std::move(resource), std::move(log))) {}

EntryStore::~EntryStore() = default;

void EntryStore::add_index(std::string name, RawIndexFunction function) {
  if (!function) throw InvalidArgument("the index " + quote(name) + " has no function");
  const std::scoped_lock writer(state_->writing);
  if (has_index(name)) {
    throw InvalidArgument("the cache of " + state_->plural() + " already has an index " +
                          quote(name));
  }
  StoreIndex index{.name = std::move(name), .function = std::move(function)};
  std::vector<IndexValues> values;
  values.reserve(state_->slots.size());
  for (const auto& slot : state_->slots) {
    index.file(*slot, values.emplace_back(state_->values_of(index, *slot->entry)));
  }

  const std::scoped_lock readers(state_->reading);
  auto next = values.begin();
  for (const auto& slot : state_->slots) slot->filed.push_back(std::move(*next++));
  state_->indexes.push_back(std::move(index));
}

bool EntryStore::has_index(std::string_view name) const {
  const std::shared_lock lock(state_->reading);
  return std::ranges::find(state_->indexes, name, &StoreIndex::name) != state_->indexes.end();
}

std::vector<RawChange> EntryStore::apply(const RawDeltas& batch) {
  const std::scoped_lock writer(state_->writing);
  std::vector<std::unique_ptr<StoreSlot>> prepared;
  prepared.reserve(batch.deltas.size());
  for (const RawDelta& delta : batch.deltas) prepared.push_back(state_->prepare(delta));

  std::vector<RawChange> changes;
  const std::scoped_lock readers(state_->reading);
  const bool initial = batch.complete_list && !std::exchange(state_->listed, true);
  for (std::size_t i = 0; i < prepared.size(); ++i) {
    const RawDelta& delta = batch.deltas[i];
    if (prepared[i]) state_->put(std::move(prepared[i]), initial, changes);
    if (delta.type == DeltaType::deleted) state_->remove(delta, changes);
    if (delta.type == DeltaType::sync) state_->repeat(delta.entry->key(), changes);
  }
  if (!batch.resource_version.empty()) state_->resource_version = batch.resource_version;
  return changes;
}

EntryRef EntryStore::find(const ObjectKey& key) const {
  const std::shared_lock lock(state_->reading);
  return state_->resource.scope == Scope::cluster ? state_->find({.name = key.name})
                                                  : state_->find(key);
}

EntryRef EntryStore::get(const ObjectKey& key) const {
  if (EntryRef entry = find(key)) return entry;
  Status status{.status = "Failure", .message = "not found", .reason = "NotFound", .code = 404};
  status.details = StatusDetails{
      .name = key.name, .group = state_->resource.group, .kind = state_->resource.plural};
  throw ApiError(std::move(status),
                 "get " + state_->plural() + ' ' + quote(key.to_string()) + " from the cache");
}

RawSnapshot EntryStore::list(const CacheFilter& filter) const {
  RawSnapshot snapshot;
  const std::shared_lock lock(state_->reading);
  state_->select(state_->slots, filter, [&](const EntryRef& entry) {
    entry->is_readable() ? snapshot.entries.push_back(entry)
                         : snapshot.skipped.push_back(entry->key());
  });
  return snapshot;
}

RawSnapshot EntryStore::by_index(std::string_view index, std::string_view value,
                                 const CacheFilter& filter) const {
  RawSnapshot snapshot;
  const std::shared_lock lock(state_->reading);
  const StoreIndex& named = state_->index_named(index);
  if (const auto found = named.by_value.find(value); found != named.by_value.end()) {
    state_->select(found->second, filter, [&](const EntryRef& entry) {
      entry->is_readable() ? snapshot.entries.push_back(entry)
                           : snapshot.skipped.push_back(entry->key());
    });
  }
  state_->select(named.unindexed, filter,
                 [&](const EntryRef& entry) { snapshot.skipped.push_back(entry->key()); });
  std::ranges::sort(snapshot.skipped);
  return snapshot;
}

std::vector<std::string> EntryStore::index_values(std::string_view index) const {
  std::vector<std::string> values;
  const std::shared_lock lock(state_->reading);
  for (const auto& [value, slots] : state_->index_named(index).by_value) values.push_back(value);
  return values;
}

std::vector<EntryRef> EntryStore::entries() const {
  std::vector<EntryRef> all;
  const std::shared_lock lock(state_->reading);
  all.reserve(state_->slots.size());
  for (const auto& slot : state_->slots) all.push_back(slot->entry);
  return all;
}

std::size_t EntryStore::size() const {
  const std::shared_lock lock(state_->reading);
  return state_->slots.size();
}

std::string EntryStore::resource_version() const {
  const std::shared_lock lock(state_->reading);
  return state_->resource_version;
}

}  // namespace kubeloop::detail
