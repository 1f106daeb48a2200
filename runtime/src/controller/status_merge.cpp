#include "controller/status_merge.hpp"

#include <algorithm>
#include <iterator>
#include <optional>
#include <unordered_map>

#include "object/field_set.hpp"
#include "object/lookup.hpp"

namespace kubeloop::detail {
namespace {

/// An empty list, map or struct is not written. So one that a side lacks has lost the items of
/// `before`, and not what the other side has added. Empty if nothing is left.
std::optional<Json> merge_with_emptied(const Json& before, const Json* ours, const Json* theirs) {
  const Json empty = before.is_array() ? Json(JsonArray()) : Json(JsonObject());
  Json merged =
      merge_changes(before, ours != nullptr ? *ours : empty, theirs != nullptr ? *theirs : empty);
  if (merged == empty) return std::nullopt;
  return merged;
}

JsonObject merge_object_changes(const JsonObject& base, const JsonObject& ours,
                                const JsonObject& theirs, UnnamedItems unnamed) {
  const Json absent;
  const auto may_be_emptied = [unnamed](const Json* before, const Json& other) {
    return unnamed == UnnamedItems::match_by_value && before != nullptr &&
           before->is_structured() && before->kind() == other.kind();
  };
  JsonObject merged;
  for (const auto& entry : theirs) {
    const Json* before = base.if_contains(entry.key());
    if (const Json* own = ours.if_contains(entry.key())) {
      merged.emplace(entry.key(), merge_changes(before != nullptr ? *before : absent, *own,
                                                entry.value(), unnamed));
    } else if (before == nullptr) {
      merged.emplace(entry.key(), entry.value());
    } else if (may_be_emptied(before, entry.value())) {
      if (auto rest = merge_with_emptied(*before, nullptr, &entry.value()))
        merged.emplace(entry.key(), std::move(*rest));
    }
  }
  for (const auto& entry : ours) {
    const Json* before = base.if_contains(entry.key());
    if (theirs.contains(entry.key()) || (before != nullptr && *before == entry.value())) continue;
    if (!may_be_emptied(before, entry.value())) {
      merged.emplace(entry.key(), entry.value());
    } else if (auto rest = merge_with_emptied(*before, &entry.value(), nullptr)) {
      merged.emplace(entry.key(), std::move(*rest));
    }
  }
  return merged;
}

using ItemNames = std::vector<std::string_view>;

/// Sorted. Empty unless that member tells all the items apart.
std::optional<ItemNames> names_by(std::string_view key, const JsonArray& list) {
  ItemNames names;
  for (const Json& item : list) {
    const Json* value = item.is_object() ? item.get_object().if_contains(key) : nullptr;
    if (value == nullptr || !value->is_string()) return std::nullopt;
    names.emplace_back(value->get_string());
  }
  std::ranges::sort(names);
  if (std::ranges::adjacent_find(names) != names.end()) return std::nullopt;
  return names;
}

/// Of "name" and "type", the one by which more items of `base` are found again. Empty if neither
/// tells the items apart.
std::string_view identifying_key(const JsonArray& base, const JsonArray& ours,
                                 const JsonArray& theirs) {
  std::string_view best;
  std::size_t most = 0;
  for (const std::string_view key : {"name", "type"}) {
    const auto before = names_by(key, base);
    const auto own = names_by(key, ours);
    const auto other = names_by(key, theirs);
    if (!before || !own || !other) continue;
    ItemNames found;
    std::ranges::set_intersection(*before, *own, std::back_inserter(found));
    std::ranges::set_intersection(*before, *other, std::back_inserter(found));
    if (!best.empty() && found.size() <= most) continue;
    best = key;
    most = found.size();
  }
  return best;
}

/// Whether `stored` is `sent`, but for members that it has besides.
bool is_filled_in(const Json& stored, const Json& sent) {
  if (stored.is_array() && sent.is_array()) {
    return std::ranges::equal(stored.get_array(), sent.get_array(), is_filled_in);
  }
  if (!stored.is_object() || !sent.is_object()) return stored == sent;
  return std::ranges::all_of(sent.get_object(), [&stored](const auto& member) {
    const Json* twin = stored.get_object().if_contains(member.key());
    return twin != nullptr && is_filled_in(*twin, member.value());
  });
}

JsonArray merge_list_changes(const JsonArray& base, const JsonArray& ours, const JsonArray& theirs,
                             UnnamedItems unnamed) {
  const std::string_view key = identifying_key(base, ours, theirs);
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
  // The places in it of the items that only ours has.
  std::vector<std::size_t> added;
  for (const Json& item : ours) {
    const std::string name = identity(item);
    const auto before = in_base.find(name);
    const auto latest = in_theirs.find(name);
    if (before == in_base.end() && latest == in_theirs.end()) added.push_back(merged.size());
    if (before != in_base.end() && latest != in_theirs.end()) {
      merged.push_back(merge_changes(*before->second, item, *latest->second, unnamed));
    } else if (before == in_base.end() || *before->second != item) {
      merged.push_back(item);
    }
  }
  auto next_added = added.begin();
  for (const Json& item : theirs) {
    const std::string name = identity(item);
    if (in_base.contains(name) || in_ours.contains(name)) continue;
    // A write whose reply was lost has left our items there, in their order and with defaults.
    if (next_added != added.end() && is_filled_in(item, merged[*next_added])) {
      merged[*next_added++] = item;
    } else {
      merged.push_back(item);
    }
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
