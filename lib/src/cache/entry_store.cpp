#include <algorithm>
#include <functional>
#include <kubeloop/cache/detail/entry_store.hpp>
#include <kubeloop/client/api_error.hpp>
#include <mutex>
#include <set>
#include <shared_mutex>

#include <boost/unordered/unordered_flat_set.hpp>

#include "base/quote.hpp"
#include "cache/label_index.hpp"
#include "cache/log_budget.hpp"
#include "cache/store_index.hpp"
#include "cache/text_list.hpp"
#include "cache/thrown_text.hpp"

namespace kubeloop::detail {
namespace {

/// Among so few objects, a list by label needs no index.
constexpr std::size_t most_slots_to_scan = 32;

struct SlotHash {
  using is_transparent = void;
  std::size_t operator()(const auto& slot) const { return std::hash<ObjectKey>()(slot_key(slot)); }
};

struct SameSlot {
  using is_transparent = void;
  bool operator()(const auto& left, const auto& right) const {
    return slot_key(left) == slot_key(right);
  }
};

const EntryRef& entry_in_slot(const StoreSlot& slot) { return slot.entry; }
const EntryRef& entry_in_slot(const StoreSlot* slot) { return slot->entry; }

/// As Selector::matches, but quick for a term of many values.
bool has_labels(const CacheEntry& entry, const Selector& selector) {
  return std::ranges::all_of(selector.terms(), [&entry](const Selector::Term& term) {
    const std::optional<std::string_view> value = entry.label(term.key);
    if (!value || term.values.size() < 2) return term.matches(value);
    return std::ranges::binary_search(term.values, *value, std::less<>()) ==
           (term.op == Selector::Operator::in);
  });
}

void add_to_snapshot(RawSnapshot& snapshot, const EntryRef& entry) {
  entry->is_readable() ? snapshot.entries.push_back(entry)
                       : snapshot.skipped.push_back(entry->key());
}

}  // namespace

/// Members change only under both mutexes, so either is enough to read them. But `labels`
/// needs only `reading`, since an index function may list.
struct EntryStore::State {
  State(ApiResource stored, Logger logger) : resource(std::move(stored)), log(std::move(logger)) {}

  [[nodiscard]] EntryRef find(const ObjectKey& key) const {
    const auto found = by_key.find(key);
    return found == by_key.end() ? nullptr : (*found)->entry;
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

  /// Empty for all.
  [[nodiscard]] const std::string& namespace_in(const CacheFilter& filter) const {
    static const std::string all;
    return resource.scope == Scope::cluster ? all : filter.namespace_;
  }

  /// Visits the entries of a sorted set of slots that pass the filter.
  template <class Slots, class Visit>
  void select(const Slots& among, const CacheFilter& filter, Visit visit) const {
    const bool everywhere = namespace_in(filter).empty();
    auto next = everywhere ? among.begin() : among.lower_bound(ObjectKey{filter.namespace_, ""});
    for (; next != among.end(); ++next) {
      const EntryRef& entry = entry_in_slot(*next);
      if (!everywhere && entry->key().namespace_ != filter.namespace_) break;
      if (has_labels(*entry, filter.labels)) visit(entry);
    }
  }

  [[nodiscard]] bool has_more_than(std::size_t count, const std::string& namespace_name) const {
    if (namespace_name.empty() || slots.size() <= count) return slots.size() > count;
    auto next = slots.lower_bound(ObjectKey{namespace_name, ""});
    for (; next != slots.end() && slot_key(*next).namespace_ == namespace_name; ++next) {
      if (count-- == 0) return true;
    }
    return false;
  }

  /// The slots of about the term that has the fewest, unless the namespace has as few.
  [[nodiscard]] std::optional<std::vector<const StoreSlot*>> narrowest(
      const CacheFilter& filter) const {
    const std::string& within = namespace_in(filter);
    for (std::size_t most = most_slots_to_scan; has_more_than(most, within); most *= 4) {
      for (const Selector::Term& term : filter.labels.terms()) {
        if (!LabelIndex::can_answer(term)) continue;
        if (auto found = labels.candidates(term, within, most)) return found;
      }
    }
    return std::nullopt;
  }

  std::string filing_in(const StoreIndex& index, const CacheEntry& entry) {
    try {
      return index.filing_of(entry);
    } catch (...) {
      // An object that cannot be decoded was logged when it arrived.
      if (entry.is_readable() && index_failures.spend()) {
        log.error("an index function failed", {{"resource", plural()},
                                               {"index", index.name},
                                               {"object", entry.key().to_string()},
                                               {"error", thrown_text()},
                                               {"failures", index_failures.count()}});
      }
      return {};
    }
  }

  /// Adds those of the first `count` indexes that a filing lacks.
  std::string completed(std::string filing, const CacheEntry& entry, std::size_t count) {
    std::size_t known = 0;
    for (std::string_view rest = filing; !rest.empty(); take_text(rest)) ++known;
    for (; known < count; ++known) append_text(filing, filing_in(indexes.at(known), entry));
    return filing;
  }

  [[nodiscard]] bool needs_storing(const RawDelta& delta) const {
    if (delta.type == DeltaType::deleted || delta.type == DeltaType::sync) return false;
    if (delta.type != DeltaType::replaced) return true;
    const EntryRef stored = find(delta.entry->key());
    return !stored || !is_state(*stored, delta.entry->uid(), delta.entry->resource_version()) ||
           (!stored->is_readable() && delta.entry->is_readable());
  }

  void file(const StoreSlot& slot) {
    std::string_view filing = slot.filing;
    for (StoreIndex& index : indexes) index.file(slot, take_text(filing));
  }

  void unfile(const StoreSlot& slot) {
    std::string_view filing = slot.filing;
    for (StoreIndex& index : indexes) index.unfile(slot, take_text(filing));
  }

  /// Gives the entry that was there, or null.
  EntryRef erase(const ObjectKey& key) {
    const auto found = slots.find(key);
    if (found == slots.end()) return nullptr;
    unfile(*found);
    labels.unfile(*found);
    by_key.erase(&*found);
    return slots.extract(found).value().entry;
  }

  /// Gives the entry that was there, or null.
  EntryRef store(const EntryRef& entry, std::string filing) {
    const auto found = by_key.find(entry->key());
    if (found == by_key.end()) {
      const StoreSlot& slot = *slots.insert(slots.end(), {entry, std::move(filing)});
      by_key.insert(&slot);
      file(slot);
      labels.file(slot);
      return nullptr;
    }
    const StoreSlot& slot = **found;
    if (filing != slot.filing) {
      unfile(slot);
      slot.filing = std::move(filing);
      file(slot);
    }
    labels.refile(slot, *entry);
    return std::exchange(slot.entry, entry);
  }

  void put(const EntryRef& after, std::string filing, bool initial,
           std::vector<RawChange>& changes) {
    EntryRef before = store(after, std::move(filing));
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
  std::set<StoreSlot, SlotOrder> slots;
  boost::unordered_flat_set<const StoreSlot*, SlotHash, SameSlot> by_key;
  std::vector<StoreIndex> indexes;
  LabelIndex labels;
  std::string resource_version;
  bool listed = false;
  LogBudget index_failures;
};

EntryStore::EntryStore(ApiResource resource, Logger log)
    : state_(std::make_unique<State>(std::move(resource), std::move(log))) {}

EntryStore::~EntryStore() = default;

void EntryStore::add_index(std::string name, RawIndexFunction function, FieldChain reads) {
  if (!function) throw InvalidArgument("the index " + quote(name) + " has no function");
  const std::scoped_lock writer(state_->writing);
  if (has_index(name)) {
    throw InvalidArgument("the cache of " + state_->plural() + " already has an index " +
                          quote(name));
  }
  StoreIndex index{
      .name = std::move(name), .function = std::move(function), .reads = std::move(reads)};
  std::vector<std::string> filings;
  filings.reserve(state_->slots.size());
  for (const StoreSlot& slot : state_->slots) {
    index.file(slot, filings.emplace_back(state_->filing_in(index, *slot.entry)));
  }

  const std::scoped_lock readers(state_->reading);
  auto next = filings.begin();
  for (const StoreSlot& slot : state_->slots) append_text(slot.filing, *next++);
  state_->indexes.push_back(std::move(index));
}

void EntryStore::add_field_index(std::string name, const FieldChain& field) {
  RawIndexFunction function = index_of_field(field);
  if (!function) {
    throw InvalidArgument("the index " + quote(name) + " cannot use the field " +
                          quote(field.back()->name) +
                          ", which is not text. Give add_index a function instead.");
  }
  add_index(std::move(name), std::move(function), field);
}

std::vector<FieldChain> EntryStore::index_reads(std::size_t skipped) const {
  std::vector<FieldChain> reads;
  const std::shared_lock lock(state_->reading);
  for (const StoreIndex& index : std::span(state_->indexes).subspan(skipped)) {
    reads.push_back(index.reads);
  }
  return reads;
}

std::string EntryStore::filing_of(const CacheEntry& entry, std::size_t indexes) {
  const std::scoped_lock writer(state_->writing);
  return state_->completed({}, entry, indexes);
}

bool EntryStore::has_index(std::string_view name) const {
  const std::shared_lock lock(state_->reading);
  return std::ranges::find(state_->indexes, name, &StoreIndex::name) != state_->indexes.end();
}

std::vector<RawChange> EntryStore::apply(const RawDeltas& batch) {
  const std::scoped_lock writer(state_->writing);
  // Index functions are users' code, so they run before readers are shut out.
  std::vector<std::pair<const RawDelta*, std::string>> to_store;
  for (const RawDelta& delta : batch.deltas) {
    if (!state_->needs_storing(delta)) continue;
    to_store.emplace_back(&delta,
                          state_->completed(delta.filing, *delta.entry, state_->indexes.size()));
  }

  std::vector<RawChange> changes;
  changes.reserve(to_store.size());
  const std::scoped_lock readers(state_->reading);
  const bool initial = batch.complete_list && !std::exchange(state_->listed, true);
  auto next = to_store.begin();
  for (const RawDelta& delta : batch.deltas) {
    if (next != to_store.end() && next->first == &delta) {
      state_->put(delta.entry, std::move(next++->second), initial, changes);
    }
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
  std::shared_lock lock(state_->reading);
  const bool uses_index = std::ranges::any_of(filter.labels.terms(), &LabelIndex::can_answer) &&
                          state_->has_more_than(most_slots_to_scan, state_->namespace_in(filter));
  if (uses_index && !state_->labels.covers(filter.labels)) {
    lock.unlock();
    {
      const std::scoped_lock alone(state_->reading);
      state_->labels.cover(filter.labels, state_->slots);
    }
    lock.lock();
  }
  if (const auto candidates = uses_index ? state_->narrowest(filter) : std::nullopt) {
    for (const StoreSlot* slot : *candidates) {
      if (has_labels(*slot->entry, filter.labels)) add_to_snapshot(snapshot, slot->entry);
    }
  } else {
    state_->select(state_->slots, filter,
                   [&](const EntryRef& entry) { add_to_snapshot(snapshot, entry); });
  }
  return snapshot;
}

RawSnapshot EntryStore::by_index(std::string_view index, std::string_view value,
                                 const CacheFilter& filter) const {
  RawSnapshot snapshot;
  const std::shared_lock lock(state_->reading);
  const StoreIndex& named = state_->index_named(index);
  if (const auto found = named.by_value.find(value); found != named.by_value.end()) {
    state_->select(found->second, filter,
                   [&](const EntryRef& entry) { add_to_snapshot(snapshot, entry); });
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
  for (const StoreSlot& slot : state_->slots) all.push_back(slot.entry);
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
