#include "fake/schema/strategic_merge.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "fake/schema/causes.hpp"
#include "object/lookup.hpp"

namespace kubeloop::fake::detail {
namespace {

constexpr std::string_view order_directive = "$setElementOrder/";
constexpr std::string_view removal_directive = "$deleteFromPrimitiveList/";

[[noreturn]] void reject_patch_format(std::string_view part) {
  throw Rejection(400, "BadRequest", fmt::format("invalid patch format of {}", part));
}

[[noreturn]] void reject_patch_directive(const Json& directive) {
  throw Rejection(500, "", "unknown patch type: " + write_json(directive));
}

/// How one member of an object is patched.
struct PatchRule {
  const Schema* schema = &Schema::anything();
  bool merges = false;
  bool replaces = false;
  /// Empty for a list of scalars.
  std::string_view key{};

  static PatchRule of(const Schema& parent, std::string_view name) {
    PatchRule rule;
    if (const Schema* member = parent.member(name)) rule.schema = member;
    const Schema::Property* property = parent.find(name);
    const auto* field = property != nullptr ? property->field : nullptr;
    if (field == nullptr || field->patch_strategy == nullptr) return rule;
    const std::string_view strategy = field->patch_strategy;
    rule.merges = strategy.starts_with("merge");
    rule.replaces = strategy == "replace";
    if (field->patch_key != nullptr) rule.key = field->patch_key;
    return rule;
  }

  [[nodiscard]] std::string identity(const Json& item) const {
    if (key.empty()) return write_json(item);
    if (!lookup::members(item).contains(key)) {
      throw Rejection(500, "", fmt::format("map does not contain declared merge key: {}", key));
    }
    return write_json(lookup::at(item, key));
  }
};

/// Where each item of a list first stands.
class ItemPositions {
 public:
  static constexpr std::size_t absent = std::string::npos;

  ItemPositions(const PatchRule& rule, const JsonArray& list) : rule_(rule) {
    for (std::size_t index = 0; index < list.size(); ++index) add(list[index], index);
  }

  void add(const Json& item, std::size_t index) { positions_.emplace(rule_.identity(item), index); }

  std::size_t operator()(const Json& item) const {
    const auto found = positions_.find(rule_.identity(item));
    return found != positions_.end() ? found->second : absent;
  }

 private:
  PatchRule rule_;
  std::map<std::string, std::size_t> positions_;
};

// The items that `wanted` names take its order. Each other item goes before the first of them that
// it used to precede.
void order_patched_items(JsonArray& list, const ItemPositions& wanted, const ItemPositions& was) {
  std::multimap<std::size_t, Json> named;
  std::multimap<std::size_t, Json> others;
  for (Json& item : list) {
    const std::size_t position = wanted(item);
    const std::size_t rank = position != ItemPositions::absent ? position : was(item);
    (position != ItemPositions::absent ? named : others).emplace(rank, std::move(item));
  }
  list.clear();
  auto other = others.begin();
  for (auto& [position, item] : named) {
    const std::size_t old_position = was(item);
    while (old_position != ItemPositions::absent && other != others.end() &&
           other->first < old_position) {
      list.push_back(std::move((other++)->second));
    }
    list.push_back(std::move(item));
  }
  for (; other != others.end(); ++other) list.push_back(std::move(other->second));
}

// A part of a patch with nothing to merge into: its nulls and directives mean nothing.
Json without_directives(const Json& patch) {
  if (patch.is_array()) {
    JsonArray list;
    for (const Json& item : patch.get_array()) {
      if (!lookup::has(item, "$patch")) list.push_back(without_directives(item));
    }
    return list;
  }
  if (!patch.is_object()) return patch;
  JsonObject object;
  for (const auto& entry : patch.get_object()) {
    if (entry.value().is_null() || lookup::has(entry.value(), "$patch")) continue;
    object.emplace(entry.key(), without_directives(entry.value()));
  }
  return object;
}

void patch_object(const Schema& schema, JsonObject& target, const JsonObject& patch);

void remove_patched_items(const PatchRule& rule, JsonArray& list, const JsonArray& unwanted) {
  const ItemPositions positions(rule, unwanted);
  list.erase(std::ranges::remove_if(
                 list, [&](const Json& item) { return positions(item) != ItemPositions::absent; })
                 .begin(),
             list.end());
}

void patch_list(const PatchRule& rule, JsonArray& target, const JsonArray& patch) {
  JsonArray plain;
  JsonArray deleted;
  bool replace = false;
  for (const Json& item : patch) {
    const Json& directive = lookup::at(item, "$patch");
    if (directive.is_null()) {
      plain.push_back(item);
    } else if (directive == "delete") {
      deleted.push_back(item);
    } else if (directive == "replace") {
      replace = true;
    } else {
      reject_patch_directive(directive);
    }
  }
  if (replace) {
    target = std::move(plain);
    return;
  }
  remove_patched_items(rule, target, deleted);
  const ItemPositions was(rule, target);
  ItemPositions now = was;
  for (const Json& item : plain) {
    const std::size_t position = now(item);
    if (position == ItemPositions::absent) {
      now.add(item, target.size());
      target.push_back(item);
    } else if (!rule.key.empty()) {
      patch_object(*rule.schema->element, target[position].as_object(), item.as_object());
    }
  }
  order_patched_items(target, ItemPositions(rule, plain), was);
}

void patch_member(const PatchRule& rule, JsonObject& target, std::string_view name,
                  const Json& patch) {
  Json* current = target.if_contains(name);
  const bool alike = current != nullptr && current->kind() == patch.kind();
  if (patch.is_null() || (!alike && lookup::has(patch, "$patch"))) {
    target.erase(name);
  } else if (!alike) {
    target[name] = without_directives(patch);
  } else if (patch.is_object() && !rule.replaces) {
    patch_object(*rule.schema, current->get_object(), patch.get_object());
  } else if (patch.is_array() && rule.merges) {
    patch_list(rule, current->get_array(), patch.get_array());
  } else {
    *current = patch;
  }
}

void retain_patched_keys(JsonObject& target, const JsonObject& patch, const Json& names) {
  if (!names.is_array()) reject_patch_format("retainKeys");
  const auto is_retained = [&](std::string_view key) {
    return std::ranges::any_of(names.get_array(),
                               [&](const Json& name) { return lookup::text(name) == key; });
  };
  for (const auto& entry : patch) {
    if (entry.value().is_null() || entry.key().starts_with('$') || is_retained(entry.key())) {
      continue;
    }
    throw Rejection(422, "Invalid", "patch content doesn't match retainKeys list");
  }
  for (auto* entry = target.begin(); entry != target.end();) {
    entry = is_retained(entry->key()) ? entry + 1 : target.stable_erase(entry);
  }
}

// On a real server, each item that a patch deletes lets one new item count as having been last.
void reuse_freed_positions(ItemPositions& was, std::size_t size, const JsonArray& patch) {
  auto freed = std::ranges::count_if(patch, [&](const Json& item) {
    return lookup::at(item, "$patch") == "delete" && was(item) != ItemPositions::absent;
  });
  for (const Json& item : patch) {
    if (freed == 0 || lookup::has(item, "$patch") || was(item) != ItemPositions::absent) continue;
    was.add(item, size++);
    --freed;
  }
}

void patch_ordered_list(const PatchRule& rule, JsonObject& target, std::string_view name,
                        const Json* patch, const Json& order) {
  if (!order.is_array()) reject_patch_format("setElementOrder list");
  const ItemPositions wanted(rule, order.get_array());
  const Json nothing;
  const JsonArray& before = lookup::items(target.contains(name) ? target.at(name) : nothing);
  ItemPositions was(rule, before);
  if (patch != nullptr) {
    reuse_freed_positions(was, before.size(), lookup::items(*patch));
    std::size_t reached = 0;
    for (const Json& item : lookup::items(*patch)) {
      if (lookup::has(item, "$patch") || order.get_array().empty()) continue;
      const std::size_t position = wanted(item);
      if (position == ItemPositions::absent || position < reached) {
        throw Rejection(500, "", "The order in patch list doesn't match $setElementOrder list");
      }
      reached = position;
    }
    patch_member(rule, target, name, *patch);
  }
  Json* list = target.if_contains(name);
  if (list != nullptr && list->is_array()) order_patched_items(list->get_array(), wanted, was);
}

void patch_object(const Schema& schema, JsonObject& target, const JsonObject& patch) {
  if (const Json* directive = patch.if_contains("$patch")) {
    if (*directive != "replace" && *directive != "delete") reject_patch_directive(*directive);
    target = *directive == "replace" ? patch : JsonObject();
    target.erase("$patch");
    return;
  }
  if (const Json* names = patch.if_contains("$retainKeys")) {
    retain_patched_keys(target, patch, *names);
  }
  for (const auto& entry : patch) {
    const std::string_view key = entry.key();
    if (key.starts_with(order_directive)) {
      const std::string_view name = key.substr(order_directive.size());
      patch_ordered_list(PatchRule::of(schema, name), target, name, patch.if_contains(name),
                         entry.value());
    } else if (key != "$retainKeys" && !key.starts_with(removal_directive) &&
               !patch.contains(std::string(order_directive).append(key))) {
      patch_member(PatchRule::of(schema, key), target, key, entry.value());
    }
  }
  for (const auto& entry : patch) {
    if (!entry.key().starts_with(removal_directive)) continue;
    Json* list = target.if_contains(entry.key().substr(removal_directive.size()));
    if (list == nullptr || !list->is_array()) continue;
    remove_patched_items({}, list->get_array(), lookup::items(entry.value()));
  }
}

}  // namespace

void strategic_merge(const Schema& schema, Json& target, const Json& patch) {
  if (!patch.is_object()) throw Rejection(400, "BadRequest", "invalid JSON document");
  patch_object(schema, lookup::make(target), patch.get_object());
}

}  // namespace kubeloop::fake::detail
