#include "controller/apply_comparison.hpp"

#include <algorithm>

namespace kubeloop::detail {
namespace {

bool owned_value_matches(const Json& wanted, const Json* live, const Json& owned);

/// Leaves out ".", which stands for the parent itself.
std::size_t owned_child_count(const JsonObject& owned) { return owned.size() - owned.count("."); }

/// A typed object does not write these, so their absence is their presence.
bool is_zero_scalar(const Json& value) { return value == false || value == 0 || value == ""; }

bool owned_object_matches(const JsonObject& wanted, const Json* live, const JsonObject& owned) {
  if (wanted.size() != owned_child_count(owned)) return false;
  const JsonObject* present = live == nullptr ? nullptr : live->if_object();
  return std::ranges::all_of(wanted, [&](const auto& entry) {
    const Json* part = owned.if_contains("f:" + std::string(entry.key()));
    const Json* value = present == nullptr ? nullptr : present->if_contains(entry.key());
    return part != nullptr && owned_value_matches(entry.value(), value, *part);
  });
}

/// An item that leaves out part of its key gets the default, which is what the key then holds.
bool item_has_key(const Json& item, bool is_set, const Json& key, bool allow_defaults) {
  if (is_set) return item == key;
  return item.is_object() && key.is_object() &&
         std::ranges::all_of(key.get_object(), [&](const auto& part) {
           const Json* value = item.get_object().if_contains(part.key());
           return value == nullptr ? allow_defaults : *value == part.value();
         });
}

bool owned_list_matches(const JsonArray& wanted, const JsonArray& live, const JsonObject& owned) {
  if (wanted.size() != owned_child_count(owned)) return false;
  // Where each wanted item is in the live list.
  std::vector<const Json*> places(wanted.size());
  for (const auto& entry : owned) {
    const std::string_view name = entry.key();
    if (name == ".") continue;
    const bool is_set = name.starts_with("v:");
    if (!is_set && !name.starts_with("k:")) return false;
    const Json key = parse_json(name.substr(2));
    const auto find = [&](const JsonArray& list, bool allow_defaults) {
      return std::ranges::find_if(
          list, [&](const Json& item) { return item_has_key(item, is_set, key, allow_defaults); });
    };
    const Json* item = find(wanted, false);
    if (item == wanted.end()) item = find(wanted, true);
    const Json* present = find(live, false);
    if (item == wanted.end() || present == live.end()) return false;
    if (!is_set && !owned_value_matches(*item, present, entry.value())) return false;
    places[static_cast<std::size_t>(item - wanted.begin())] = present;
  }
  return std::ranges::find(places, nullptr) == places.end() && std::ranges::is_sorted(places);
}

bool owned_value_matches(const Json& wanted, const Json* live, const Json& owned) {
  const JsonObject* parts = owned.if_object();
  if (parts == nullptr) return false;
  if (owned_child_count(*parts) == 0)
    return live == nullptr ? is_zero_scalar(wanted) : wanted == *live;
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
