#include "cache/label_index.hpp"

#include <algorithm>

namespace kubeloop::detail {
namespace {

std::uint32_t label_hash(std::string_view text) {
  return static_cast<std::uint32_t>(std::hash<std::string_view>()(text));
}

}  // namespace

bool LabelIndex::can_answer(const Selector::Term& term) { return !term.matches(std::nullopt); }

bool LabelIndex::has_key(std::string_view key) const {
  return keys_.size() > most_keys || std::ranges::find(keys_, key) != keys_.end();
}

bool LabelIndex::covers(const Selector& selector) const {
  return std::ranges::all_of(selector.terms(), [this](const Selector::Term& term) {
    return !can_answer(term) || has_key(term.key);
  });
}

void LabelIndex::cover(const Selector& selector, const std::set<StoreSlot, SlotOrder>& slots) {
  // Another thread may have been quicker.
  if (covers(selector)) return;
  for (const Selector::Term& term : selector.terms()) {
    if (can_answer(term) && !has_key(term.key)) keys_.push_back(term.key);
  }
  for (const StoreSlot& slot : slots) file(slot);
}

std::vector<LabelIndex::Hashes> LabelIndex::labels_of(const CacheEntry& entry) const {
  std::vector<Hashes> labels;
  if (keys_.empty()) return labels;
  for (const auto& [key, value] : entry.detail_labels()) {
    if (has_key(key)) labels.emplace_back(label_hash(key), label_hash(value));
  }
  return labels;
}

void LabelIndex::file(const StoreSlot& slot) {
  for (const Hashes& label : labels_of(*slot.entry)) filed_.insert({label, &slot});
}

void LabelIndex::unfile(const StoreSlot& slot) {
  for (const Hashes& label : labels_of(*slot.entry)) filed_.erase({label, &slot});
}

void LabelIndex::refile(const StoreSlot& slot, const CacheEntry& next) {
  if (keys_.empty() || slot.entry->same_labels(next)) return;
  unfile(slot);
  for (const Hashes& label : labels_of(next)) filed_.insert({label, &slot});
}

std::optional<std::vector<const StoreSlot*>> LabelIndex::candidates(
    const Selector::Term& term, const std::string& namespace_name, std::size_t most) const {
  const std::uint32_t key = label_hash(term.key);
  std::vector<const StoreSlot*> found;
  const auto gather = [&](Hashes first, const ObjectKey& start, const auto& belongs) {
    for (auto next = filed_.lower_bound(Sought{first, &start});
         next != filed_.end() && found.size() <= most && belongs(*next); ++next) {
      found.push_back(next->slot);
    }
  };
  const auto is_elsewhere = [&namespace_name](const StoreSlot* slot) {
    return !namespace_name.empty() && slot_key(slot).namespace_ != namespace_name;
  };
  if (term.op == Selector::Operator::in) {
    const ObjectKey start{.namespace_ = namespace_name};
    for (const std::string& value : term.values) {
      const Hashes label(key, label_hash(value));
      gather(label, start,
             [&](const Filed& filed) { return filed.label == label && !is_elsewhere(filed.slot); });
    }
  } else {
    gather({key, 0}, {}, [key](const Filed& filed) { return filed.label.first == key; });
  }
  if (found.size() > most) return std::nullopt;
  std::erase_if(found, is_elsewhere);
  if (!std::ranges::is_sorted(found, SlotOrder())) std::ranges::sort(found, SlotOrder());
  // Two values, or two keys, may have one hash.
  found.erase(std::ranges::unique(found).begin(), found.end());
  return found;
}

}  // namespace kubeloop::detail
