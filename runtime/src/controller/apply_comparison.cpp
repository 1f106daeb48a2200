#include "controller/apply_comparison.hpp"

#include <algorithm>

#include "object/item_finder.hpp"

namespace kubeloop::detail {
namespace {

bool owned_value_matches(const Json& wanted, const Json* live, const Json& owned);

/// Leaves out ".", which stands for the parent itself.
std::size_t owned_child_count(const JsonObject& owned) { return owned.size() - owned.count("."); }

/// A typed object does not write these, so their absence is their presence.
bool is_unwritten_zero(const Json& value) {
  return value == false || value == 0 || value == "" || value == JsonObject() ||
         value == JsonArray();
}

bool owned_object_matches(const JsonObject& wanted, const Json* live, const JsonObject& owned) {
  if (wanted.size() != owned_child_count(owned)) return false;
  const JsonObject* present = live == nullptr ? nullptr : live->if_object();
  return std::ranges::all_of(wanted, [&](const auto& entry) {
    const Json* part = owned.if_contains("f:" + std::string(entry.key()));
    const Json* value = present == nullptr ? nullptr : present->if_contains(entry.key());
    return part != nullptr && owned_value_matches(entry.value(), value, *part);
  });
}

bool owned_list_matches(const JsonArray& wanted, const JsonArray& live, const JsonObject& owned) {
  if (wanted.size() != owned_child_count(owned)) return false;
  // Where each wanted item is in the live list.
  std::vector<const Json*> places(wanted.size());
  ItemFinder in_wanted(wanted);
  ItemFinder in_live(live);
  for (const auto& entry : owned) {
    const std::string_view name = entry.key();
    if (name == ".") continue;
    const ItemKey key(name);
    const Json* item = in_wanted.find(key);
    const Json* present = in_live.find(key);
    if (item == nullptr || present == nullptr) return false;
    if (name.starts_with("k:") && !owned_value_matches(*item, present, entry.value())) return false;
    places[static_cast<std::size_t>(item - wanted.begin())] = present;
  }
  return std::ranges::find(places, nullptr) == places.end() && std::ranges::is_sorted(places);
}

bool owned_value_matches(const Json& wanted, const Json* live, const Json& owned) {
  const JsonObject* parts = owned.if_object();
  if (parts == nullptr) return false;
  if (owned_child_count(*parts) == 0)
    return live == nullptr ? is_unwritten_zero(wanted) : wanted == *live;
  if (wanted.is_object()) return owned_object_matches(wanted.get_object(), live, *parts);
  return wanted.is_array() && live != nullptr && live->is_array() &&
         owned_list_matches(wanted.get_array(), live->get_array(), *parts);
}

}  // namespace

const ManagedFieldsEntry* applied_by(const ObjectMeta& metadata, std::string_view manager) {
  for (const ManagedFieldsEntry& entry : metadata.managed_fields) {
    if (entry.manager == manager && entry.operation == "Apply" && entry.subresource.empty()) {
      return &entry;
    }
  }
  return nullptr;
}

bool changes_nothing(const Json& configuration, const Json& live, const Json& owned) {
  // What identifies an object belongs to no manager.
  JsonObject wanted = configuration.as_object();
  wanted.erase("apiVersion");
  wanted.erase("kind");
  JsonObject& metadata = wanted.at("metadata").as_object();
  for (const char* key : {"name", "namespace", "uid", "resourceVersion"}) metadata.erase(key);
  if (metadata.empty()) wanted.erase("metadata");
  return owned.is_object() && owned_object_matches(wanted, &live, owned.get_object());
}

}  // namespace kubeloop::detail
