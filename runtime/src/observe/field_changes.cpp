#include "observe/field_changes.hpp"

#include <algorithm>
#include <kubeloop/object/time.hpp>
#include <unordered_map>

#include "object/item_finder.hpp"
#include "object/json_diff.hpp"
#include "object/lookup.hpp"

namespace kubeloop::detail {
namespace {

/// What one manager's fieldsV1 says about one place in the object.
struct FieldClaim {
  std::string_view manager;
  const JsonObject* below;
};
using FieldClaims = std::vector<FieldClaim>;

/// More would explain nothing more.
constexpr std::size_t most_field_changes = 1000;

FieldClaims claims_on_member(const FieldClaims& claims, std::string_view key) {
  const std::string step = "f:" + std::string(key);
  FieldClaims deeper;
  for (const FieldClaim& claim : claims) {
    // A claim with nothing below it is on the whole value.
    if (claim.below->empty()) deeper.push_back(claim);
    if (const Json* part = claim.below->if_contains(step); part != nullptr && part->is_object()) {
      deeper.push_back({claim.manager, &part->get_object()});
    }
  }
  return deeper;
}

/// Leaves out those on the whole list.
std::unordered_map<const Json*, FieldClaims> claims_on_items(const FieldClaims& claims,
                                                             const JsonArray& list) {
  std::unordered_map<const Json*, FieldClaims> deeper;
  ItemFinder items(list);
  for (const FieldClaim& claim : claims) {
    for (const auto& step : *claim.below) {
      const Json* item = step.value().is_object() ? items.named(ItemKey(step.key())) : nullptr;
      if (item != nullptr) deeper[item].push_back({claim.manager, &step.value().get_object()});
    }
  }
  return deeper;
}

std::size_t hash_of_field(const Json* value) {
  return value == nullptr ? 0 : std::hash<std::string>()(write_json(*value));
}

struct FieldComparison {
  std::string object;
  std::vector<FieldChange> changes{};

  void compare(const Json* before, const Json* after, const std::string& path,
               const FieldClaims& claims) {
    if (changes.size() == most_field_changes) return;
    const bool both = before != nullptr && after != nullptr;
    if (both && before->is_object() && after->is_object()) {
      compare_members(before->get_object(), after->get_object(), path, claims);
    } else if (both && before->is_array() && after->is_array()) {
      compare_items(before->get_array(), after->get_array(), path, claims);
    } else {
      FieldChange& change = changes.emplace_back(FieldChange{
          object, path, hash_of_field(before), hash_of_field(after), holds_a_time(after)});
      for (const FieldClaim& claim : claims) change.managers.emplace_back(claim.manager);
    }
  }

  void compare_members(const JsonObject& before, const JsonObject& after, const std::string& path,
                       const FieldClaims& claims) {
    for (const auto& member : after) {
      const Json* old = before.if_contains(member.key());
      if (member.key() == "observedGeneration") continue;
      if (old != nullptr && same_json(*old, member.value())) continue;
      compare(old, &member.value(), member_path(path, member.key()),
              claims_on_member(claims, member.key()));
    }
    for (const auto& member : before) {
      if (after.contains(member.key())) continue;
      compare(&member.value(), nullptr, member_path(path, member.key()), {});
    }
  }

  void compare_items(const JsonArray& before, const JsonArray& after, const std::string& path,
                     const FieldClaims& claims) {
    FieldClaims on_whole = claims;
    std::erase_if(on_whole, [](const FieldClaim& claim) { return !claim.below->empty(); });
    const auto on_items = claims_on_items(claims, after);
    for (std::size_t index = 0; index < std::max(before.size(), after.size()); ++index) {
      const Json* old = before.if_contains(index);
      const Json* item = after.if_contains(index);
      if (old != nullptr && item != nullptr && same_json(*old, *item)) continue;
      FieldClaims deeper = on_whole;
      if (const auto own = on_items.find(item); own != on_items.end()) {
        deeper.insert(deeper.end(), own->second.begin(), own->second.end());
      }
      compare(old, item, path + '[' + std::to_string(index) + ']', deeper);
    }
  }
};

/// Gives the managedFields.
Json take_bookkeeping(Json& object) {
  JsonObject& metadata = object.at("metadata").as_object();
  Json managed = std::move(metadata["managedFields"]);
  for (const char* name : {"managedFields", "resourceVersion", "generation"}) metadata.erase(name);
  return managed;
}

}  // namespace

bool holds_a_time(const Json* value) {
  if (value == nullptr || !value->is_string()) return false;
  try {
    return MicroTime::parse(value->get_string()).is_set();
  } catch (const DecodeError&) {
    return false;
  }
}

std::vector<FieldChange> field_changes(const std::string& object, Json before, Json after) {
  take_bookkeeping(before);
  const Json managed = take_bookkeeping(after);
  FieldClaims claims;
  for (const Json& entry : lookup::items(managed)) {
    const JsonObject& fields = lookup::members(entry, "fieldsV1");
    if (lookup::has(entry, "manager") && !fields.empty()) {
      claims.push_back({lookup::text(entry, "manager"), &fields});
    }
  }
  FieldComparison comparison{object};
  comparison.compare(&before, &after, "", claims);
  return std::move(comparison.changes);
}

}  // namespace kubeloop::detail
