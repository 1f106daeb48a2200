#include "cache/store_index.hpp"

#include "cache/text_list.hpp"
#include "client/decoded_object.hpp"

namespace kubeloop::detail {
namespace {

void collect_texts(const TypeTable& type, const void* value, std::span<const Field* const> onward,
                   std::vector<std::string>& texts) {
  if (type.container != nullptr) {
    type.for_each(value, [&](std::string_view, const void* element) {
      collect_texts(*type.element, element, onward, texts);
    });
  } else if (onward.empty()) {
    texts.push_back(*static_cast<const std::string*>(value));
  } else {
    collect_texts(*onward[0]->type, onward[0]->in(value), onward.subspan(1), texts);
  }
}

}  // namespace

RawIndexFunction index_of_field(FieldChain field) {
  const TypeTable* held = field.back()->type;
  while (held->container != nullptr) held = held->element;
  if (held->shape != Shape::string) return nullptr;
  return [chain = std::move(field)](const CacheEntry& entry) {
    std::vector<std::string> texts;
    const std::shared_ptr<const void> object = entry.detail_object();
    collect_texts(*chain[0]->type, chain[0]->in(object.get()), std::span(chain).subspan(1), texts);
    return texts;
  };
}

std::string StoreIndex::filing_of(const CacheEntry& entry) const {
  const Glance glance;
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
