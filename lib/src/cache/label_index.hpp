#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <vector>

#include "cache/store_index.hpp"

namespace kubeloop::detail {

/// Finds a store's objects by their labels. It holds nothing until it is given a key, and then a
/// node for each object that has that label. Past a few keys it takes in all labels, so that no
/// further key costs anything. It keeps only hashes, so it may find too many.
class LabelIndex {
 public:
  /// Whether only objects that have the term's label can match it.
  [[nodiscard]] static bool can_answer(const Selector::Term& term);
  /// Whether it has the keys of all such terms.
  [[nodiscard]] bool covers(const Selector& selector) const;
  void cover(const Selector& selector, const std::set<StoreSlot, SlotOrder>& slots);

  void file(const StoreSlot& slot);
  void unfile(const StoreSlot& slot);
  /// Before the slot's entry is replaced.
  void refile(const StoreSlot& slot, const CacheEntry& next);

  /// The slots that may match a term which it covers, sorted; or nothing if that means looking at
  /// more than `most`. The namespace is empty for all.
  [[nodiscard]] std::optional<std::vector<const StoreSlot*>> candidates(
      const Selector::Term& term, const std::string& namespace_name, std::size_t most) const;

 private:
  /// The hashes of a label's key and value.
  using Hashes = std::pair<std::uint32_t, std::uint32_t>;

  struct Filed {
    Hashes label;
    const StoreSlot* slot;
  };
  struct Sought {
    Hashes label;
    const ObjectKey* slot;
  };
  struct Order {
    using is_transparent = void;
    bool operator()(const auto& left, const auto& right) const {
      if (left.label != right.label) return left.label < right.label;
      return key_in(left) < key_in(right);
    }
    static const ObjectKey& key_in(const Filed& filed) { return slot_key(filed.slot); }
    static const ObjectKey& key_in(const Sought& sought) { return *sought.slot; }
  };

  static constexpr std::size_t most_keys = 8;

  [[nodiscard]] bool has_key(std::string_view key) const;
  /// Those of its labels that are indexed.
  [[nodiscard]] std::vector<Hashes> labels_of(const CacheEntry& entry) const;

  /// One more than `most_keys` stands for all.
  std::vector<std::string> keys_;
  std::set<Filed, Order> filed_;
};

}  // namespace kubeloop::detail
