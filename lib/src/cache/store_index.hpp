#pragma once

#include <kubeloop/cache/detail/entry_store.hpp>
#include <map>
#include <set>

namespace kubeloop::detail {

/// Where a store holds the states of one key. Its key never changes, so the rest may while it is in
/// a set.
struct StoreSlot {
  mutable EntryRef entry{};
  /// A text list with each index's `filing`, so that a removal needs no decoding or user code.
  mutable std::string filing{};
};

// NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): used within one comparison.
inline const ObjectKey& slot_key(const ObjectKey& wanted) { return wanted; }
inline const ObjectKey& slot_key(const StoreSlot& slot) { return slot.entry->key(); }
inline const ObjectKey& slot_key(const StoreSlot* slot) { return slot_key(*slot); }

struct SlotOrder {
  using is_transparent = void;
  bool operator()(const auto& left, const auto& right) const {
    return slot_key(left) < slot_key(right);
  }
};

using SlotSet = std::set<const StoreSlot*, SlotOrder>;

/// One index of a store.
struct StoreIndex {
  /// Where the function files an entry, as one text that is never empty. An empty filing stands for
  /// a function that threw.
  [[nodiscard]] std::string filing_of(const CacheEntry& entry) const;
  void file(const StoreSlot& slot, std::string_view filing);
  void unfile(const StoreSlot& slot, std::string_view filing);

  std::string name{};
  RawIndexFunction function{};
  /// Empty if the function may read any field.
  FieldChain reads{};
  std::map<std::string, SlotSet, std::less<>> by_value{};
  SlotSet unindexed{};
};

/// Gives the texts in that field. Null if it holds anything else.
RawIndexFunction index_of_field(FieldChain field);

}  // namespace kubeloop::detail
