#include "controller/status_merge.hpp"

#include <algorithm>
#include <unordered_map>

#include "object/field_set.hpp"
#include "object/lookup.hpp"

namespace kubeloop::detail {
namespace {

JsonObject merge_object_changes(const JsonObject& base, const JsonObject& ours,
                                const JsonObject& theirs, UnnamedItems unnamed) {
  const Json absent;
  JsonObject merged;
  for (const auto& entry : theirs) {
    const Json* before = base.if_contains(entry.key());
    if (const Json* own = ours.if_contains(entry.key())) {
      merged.emplace(entry.key(), merge_changes(before != nullptr ? *before : absent, *own,
                                                entry.value(), unnamed));
    } else if (before == nullptr) {
      merged.emplace(entry.key(), entry.value());
    }
  }
  for (const auto& entry : ours) {
    const Json* before = base.if_contains(entry.key());
    if (theirs.contains(entry.key()) || (before != nullptr && *before == entry.value())) continue;
    merged.emplace(entry.key(), entry.value());
  }
  return merged;
}

bool identifies_items(std::string_view key, const JsonArray& list) {
  std::vector<std::string_view> seen;
  for (const Json& item : list) {
    const Json* value = item.is_object() ? item.get_object().if_contains(key) : nullptr;
    if (value == nullptr || !value->is_string()) return false;
    seen.emplace_back(value->get_string());
  }
  std::ranges::sort(seen);
  return std::ranges::adjacent_find(seen) == seen.end();
}

JsonArray merge_list_changes(const JsonArray& base, const JsonArray& ours, const JsonArray& theirs,
                             UnnamedItems unnamed) {
  std::string_view key;
  for (const std::string_view candidate : {"name", "type"}) {
    if (identifies_items(candidate, base) && identifies_items(candidate, ours) &&
        identifies_items(candidate, theirs)) {
      key = candidate;
      break;
    }
  }
  if (key.empty() && unnamed == UnnamedItems::take_ours) return ours;
  const auto identity = [key](const Json& item) {
    return key.empty() ? FieldSet::value_step(item) : std::string(item.at(key).get_string());
  };
  using Twins = std::unordered_map<std::string, const Json*>;
  const auto twins_in = [&identity](const JsonArray& list) {
    Twins twins;
    for (const Json& item : list) twins.try_emplace(identity(item), &item);
    return twins;
  };
  const Twins in_base = twins_in(base);
  const Twins in_ours = twins_in(ours);
  const Twins in_theirs = twins_in(theirs);
  JsonArray merged;
  for (const Json& item : ours) {
    const std::string name = identity(item);
    const auto before = in_base.find(name);
    const auto latest = in_theirs.find(name);
    if (before != in_base.end() && latest != in_theirs.end()) {
      merged.push_back(merge_changes(*before->second, item, *latest->second, unnamed));
    } else if (before == in_base.end() || *before->second != item) {
      merged.push_back(item);
    }
  }
  for (const Json& item : theirs) {
    const std::string name = identity(item);
    if (!in_base.contains(name) && !in_ours.contains(name)) merged.push_back(item);
  }
  return merged;
}

}  // namespace

Json merge_changes(const Json& base, const Json& ours, const Json& theirs, UnnamedItems unnamed) {
  if (ours == base) return theirs;
  if (theirs == base) return ours;
  if (ours.is_object() && theirs.is_object()) {
    return merge_object_changes(lookup::members(base), ours.get_object(), theirs.get_object(),
                                unnamed);
  }
  if (ours.is_array() && theirs.is_array()) {
    return merge_list_changes(lookup::items(base), ours.get_array(), theirs.get_array(), unnamed);
  }
  return ours;
}

}  // namespace kubeloop::detail
