#include "cache/store_index.hpp"

#include "cache/text_list.hpp"

namespace kubeloop::detail {

std::string StoreIndex::filing_of(const CacheEntry& entry) const {
  std::string filing = "+";
  for (const std::string& value : function(entry)) append_text(filing, value);
  return filing;
}

void StoreIndex::file(const StoreSlot& slot, std::string_view filing) {
  if (filing.empty()) {
    unindexed.insert(&slot);
    return;
  }
  for (filing.remove_prefix(1); !filing.empty();) {
    SlotSet& slots = by_value[std::string(take_text(filing))];
    // A list files its objects in order.
    slots.insert(slots.end(), &slot);
  }
}

void StoreIndex::unfile(const StoreSlot& slot, std::string_view filing) {
  if (filing.empty()) {
    unindexed.erase(&slot);
    return;
  }
  for (filing.remove_prefix(1); !filing.empty();) {
    // A function may give one value twice.
    const auto found = by_value.find(take_text(filing));
    if (found == by_value.end()) continue;
    found->second.erase(&slot);
    if (found->second.empty()) by_value.erase(found);
  }
}

}  // namespace kubeloop::detail
