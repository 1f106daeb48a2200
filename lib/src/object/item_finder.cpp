#include "object/item_finder.hpp"

#include <algorithm>

#include "object/field_set.hpp"
#include "object/json_diff.hpp"

namespace kubeloop::detail {
namespace {

std::string text_of_members(const JsonObject& object, const std::vector<std::string>& names) {
  std::string text;
  for (const std::string& name : names) text += FieldSet::value_step(object.at(name));
  return text;
}

}  // namespace

ItemKey::ItemKey(std::string_view step) {
  if (step.starts_with("v:")) value_ = parse_json(step.substr(2));
  if (!step.starts_with("k:")) return;
  if (Json keys = parse_json(step.substr(2)); keys.is_object()) {
    keys_ = std::move(keys.get_object());
  }
}

bool ItemKey::matches(const Json& item, bool allows_defaults) const {
  if (value_) return same_json(*value_, item);
  return keys_ && item.is_object() && std::ranges::all_of(*keys_, [&](const auto& key) {
           const Json* value = item.get_object().if_contains(key.key());
           if (value != nullptr) return same_json(*value, key.value());
           return allows_defaults || key.value() == "" || key.value() == 0;
         });
}

bool ItemKey::has_part(std::string_view member) const { return keys_ && keys_->contains(member); }

const Json* ItemFinder::first(const ItemKey& key, bool allows_defaults) {
  if (list_.size() <= most_to_search) {
    const Json* found = std::ranges::find_if(
        list_, [&](const Json& item) { return key.matches(item, allows_defaults); });
    return found == list_.end() ? nullptr : found;
  }
  if (key.value_) return first_equal_to(*key.value_);
  if (!key.keys_) return nullptr;
  const Json* earliest = nullptr;
  for (const auto& [present, items] : groups_for(*key.keys_)) {
    const auto found = items.find(text_of_members(*key.keys_, present));
    if (found == items.end() || !key.matches(*found->second, allows_defaults)) continue;
    if (earliest == nullptr || found->second < earliest) earliest = found->second;
  }
  return earliest;
}

const Json* ItemFinder::first_equal_to(const Json& value) {
  if (by_value_.empty()) {
    for (const Json& item : list_) by_value_.try_emplace(FieldSet::value_step(item), &item);
  }
  const auto found = by_value_.find(FieldSet::value_step(value));
  return found == by_value_.end() ? nullptr : found->second;
}

const ItemFinder::Groups& ItemFinder::groups_for(const JsonObject& keys) {
  Names names;
  for (const auto& key : keys) names.emplace_back(key.key());
  // The steps of one list all have the same members, unless someone has written them by hand.
  if (by_keys_.size() > 3 && !by_keys_.contains(names)) by_keys_.clear();
  const auto [place, is_new] = by_keys_.try_emplace(names);
  if (!is_new) return place->second;
  for (const Json& item : list_) {
    const JsonObject* members = item.if_object();
    if (members == nullptr) continue;
    Names present = names;
    std::erase_if(present, [members](const std::string& name) { return !members->contains(name); });
    place->second[present].try_emplace(text_of_members(*members, present), &item);
  }
  return place->second;
}

}  // namespace kubeloop::detail
