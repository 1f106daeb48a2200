#include "object/carry_changes.hpp"

#include <algorithm>
#include <functional>
#include <kubeloop/object/codec.hpp>
#include <kubeloop/object/patch.hpp>
#include <map>

#include "object/json_encoder.hpp"
#include "object/list_pairing.hpp"
#include "object/lookup.hpp"
#include "object/table_walk.hpp"

namespace kubeloop::detail {
namespace {

/// A typed value, and its encoding.
struct EncodedValue {
  const void* value;
  const Json& json;
};

void carry_value(const Field& field, const TypeTable& table, EncodedValue before,
                 EncodedValue after, Json& target);

bool is_struct_table(const TypeTable& table) {
  return table.shape == Shape::message && table.enumeration == nullptr;
}

std::vector<const void*> container_elements(const TypeTable& table, const void* container) {
  std::vector<const void*> elements;
  table.for_each(container,
                 [&](std::string_view /*key*/, const void* item) { elements.push_back(item); });
  return elements;
}

/// Changes a stored element as the element of `before` at one index became that of `after`.
using CarryElement = std::function<void(std::size_t old, std::size_t fresh, Json& target)>;

/// Puts back the stored elements that `before` lacked, each behind the element that it followed.
/// `results` gives the place in `changed` of each stored element that is there.
JsonArray with_unseen_elements(JsonArray changed, JsonArray& stored, const std::vector<bool>& seen,
                               const std::map<std::size_t, std::size_t>& results) {
  std::multimap<std::size_t, std::size_t> unseen_before;
  for (std::size_t index = 0, place = 0; index < stored.size(); ++index) {
    if (const auto kept = results.find(index); kept != results.end()) place = kept->second + 1;
    if (!seen[index]) unseen_before.emplace(place, index);
  }
  if (unseen_before.empty()) return changed;
  JsonArray whole;
  auto unseen = unseen_before.begin();
  for (std::size_t place = 0; place <= changed.size(); ++place) {
    for (; unseen != unseen_before.end() && unseen->first == place; ++unseen) {
      whole.push_back(std::move(stored[unseen->second]));
    }
    if (place < changed.size()) whole.push_back(std::move(changed[place]));
  }
  return whole;
}

void carry_elements(const JsonArray& before, const JsonArray& after, const PairingRules& rules,
                    const CarryElement& carry, JsonArray& target) {
  const auto origins = pair_elements(before, after, rules);
  const auto places = locate_elements(target, before, rules);
  std::vector<bool> seen(target.size());
  for (const auto& place : places) {
    if (place) seen[*place] = true;
  }
  const auto identity = [&rules](const Json& element) {
    const std::string keys = element_identity(element, rules.keys);
    return keys.empty() ? write_json(element) : keys;
  };
  std::map<std::string, std::size_t> unseen;
  for (std::size_t index = 0; index < target.size(); ++index) {
    if (!seen[index]) unseen.emplace(identity(target[index]), index);
  }
  JsonArray changed;
  std::map<std::size_t, std::size_t> results;
  for (std::size_t index = 0; index < after.size(); ++index) {
    const std::optional<std::size_t> origin = origins[index];
    const std::optional<std::size_t> place = origin ? places[*origin] : std::nullopt;
    if (origin && place) {
      results[*place] = changed.size();
      changed.push_back(std::move(target[*place]));
      carry(*origin, index, changed.back());
    } else if (const auto twin = unseen.extract(unseen.empty() ? "" : identity(after[index]))) {
      // The program could not know that the list has this element already.
      seen[twin.mapped()] = true;
      results[twin.mapped()] = changed.size();
      changed.push_back(apply_merge_patch(std::move(target[twin.mapped()]), after[index]));
    } else {
      changed.push_back(after[index]);
    }
  }
  target = with_unseen_elements(std::move(changed), target, seen, results);
}

void carry_untyped(const JsonObject& before, const JsonObject& after, JsonObject& target);

/// For a value that has no type. `before` is null if the program did not see one.
void carry_json(const Json& before, const Json& after, Json& target) {
  if (before == after) return;
  const bool has_parts = target.is_structured() && target != before &&
                         after.kind() == target.kind() &&
                         (before.is_null() || before.kind() == target.kind());
  if (!has_parts) {
    target = after;
  } else if (target.is_object()) {
    carry_untyped(lookup::members(before), after.get_object(), target.get_object());
  } else {
    carry_elements(
        lookup::items(before), after.get_array(), {.needs_likeness = true},
        [&](std::size_t old, std::size_t fresh, Json& element) {
          carry_json(before.at(old), after.at(fresh), element);
        },
        target.get_array());
  }
}

void carry_untyped(const JsonObject& before, const JsonObject& after, JsonObject& target) {
  const Json unseen;
  for (const auto& member : before) {
    if (!after.contains(member.key())) target.erase(member.key());
  }
  for (const auto& member : after) {
    const Json* old = before.if_contains(member.key());
    if (old == nullptr || *old != member.value()) {
      carry_json(old != nullptr ? *old : unseen, member.value(), target[member.key()]);
    }
  }
}

/// For a list or a map that its struct leaves out when it is empty, as it was or now is.
void carry_omitted(const Field& field, const void* before, const void* after, JsonObject& object) {
  const Json was = encode_json_field(field, before);
  const Json is = encode_json_field(field, after);
  Json& target = object[field.name];
  carry_value(field, *field.type, {field.in(before), was}, {field.in(after), is}, target);
  if (lookup::items(target).empty() && lookup::members(target).empty()) object.erase(field.name);
}

void carry_struct(const TypeTable& table, const void* before, const void* after, Json& target);

/// Even one that is now empty may hold what the type does not know.
void carry_inner_struct(const Field& field, const void* before, const void* after, Json& target) {
  Json* stored = lookup::member(&target, field.name);
  Json added;
  carry_struct(*field.type, field.in(before), field.in(after), stored != nullptr ? *stored : added);
  if (!added.is_null()) lookup::make(target)[field.name] = std::move(added);
}

void carry_struct(const TypeTable& table, const void* before, const void* after, Json& target) {
  for (const Field& field : table.fields) {
    // Both spare two copies of all that the field holds.
    if (is_struct_table(*field.type)) {
      carry_inner_struct(field, before, after, target);
      continue;
    }
    if (field.type->shape == Shape::json &&
        as<Json>(field.in(before)) == as<Json>(field.in(after))) {
      continue;
    }
    const std::optional<Json> was = canonical_json_field(table, field, before);
    const std::optional<Json> is = canonical_json_field(table, field, after);
    if (was == is) continue;
    JsonObject& object = lookup::make(target);
    if ((!was || !is) && (field.type->shape == Shape::list || field.type->shape == Shape::map)) {
      carry_omitted(field, before, after, object);
    } else if (!is) {
      object.erase(field.name);
    } else if (!was) {
      carry_json(Json(), *is, object[field.name]);
    } else {
      carry_value(field, *field.type, {field.in(before), *was}, {field.in(after), *is},
                  object[field.name]);
    }
  }
  if (table.others_offset >= 0 && other_fields_of(table, before) != other_fields_of(table, after)) {
    carry_untyped(other_fields_of(table, before), other_fields_of(table, after),
                  lookup::make(target));
  }
}

void carry_dynamic(const DynamicObject& before, const DynamicObject& after, JsonObject& target) {
  if (before.api_version != after.api_version) target["apiVersion"] = after.api_version;
  if (before.kind != after.kind) target["kind"] = after.kind;
  if (before.metadata != after.metadata) {
    carry_struct(ObjectMeta::kubeloop_table, &before.metadata, &after.metadata, target["metadata"]);
  }
  carry_untyped(before.content, after.content, target);
}

void carry_map(const Field& field, const TypeTable& table, EncodedValue before, EncodedValue after,
               JsonObject& target) {
  std::map<std::string_view, const void*> olds;
  table.for_each(before.value, [&](std::string_view key, const void* item) {
    olds.emplace(key, item);
    if (!after.json.as_object().contains(key)) target.erase(key);
  });
  table.for_each(after.value, [&](std::string_view key, const void* item) {
    const auto old = olds.find(key);
    if (old == olds.end()) {
      target[key] = after.json.at(key);
    } else {
      carry_value(field, *table.element, {old->second, before.json.at(key)},
                  {item, after.json.at(key)}, target[key]);
    }
  });
}

void carry_list(const Field& field, const TypeTable& table, EncodedValue before, EncodedValue after,
                JsonArray& target) {
  const char* keys = field.merge_keys != nullptr ? field.merge_keys : field.patch_key;
  PairingRules rules;
  if (keys != nullptr) rules.keys = split_commas(keys);
  // Such an element takes its unknown fields along by itself, so nothing is lost by calling it new.
  rules.needs_likeness = keys != nullptr && table.element->unknown_offset >= 0;
  const std::vector<const void*> olds = container_elements(table, before.value);
  const std::vector<const void*> news = container_elements(table, after.value);
  carry_elements(
      before.json.as_array(), after.json.as_array(), rules,
      [&](std::size_t old, std::size_t fresh, Json& element) {
        carry_value(field, *table.element, {olds[old], before.json.at(old)},
                    {news[fresh], after.json.at(fresh)}, element);
      },
      target);
}

/// `target` is what `before` was decoded from, or null if that is a member's initial value.
void carry_value(const Field& field, const TypeTable& table, EncodedValue before,
                 EncodedValue after, Json& target) {
  if (before.json == after.json) return;
  const bool has_parts = target.is_structured() && before.json.kind() == target.kind() &&
                         after.json.kind() == target.kind();
  if (!has_parts) {
    target = after.json;
    return;
  }
  if (table.shape == Shape::optional) {
    carry_value(field, *table.element, {container_elements(table, before.value)[0], before.json},
                {container_elements(table, after.value)[0], after.json}, target);
  } else if (is_struct_table(table)) {
    carry_struct(table, before.value, after.value, target);
  } else if (table.shape == Shape::dynamic) {
    carry_dynamic(as<DynamicObject>(before.value), as<DynamicObject>(after.value),
                  target.get_object());
  } else if (table.shape == Shape::map) {
    carry_map(field, table, before, after, target.get_object());
  } else if (table.shape == Shape::list) {
    carry_list(field, table, before, after, target.get_array());
  } else {
    carry_json(before.json, after.json, target);
  }
}

}  // namespace

Json carry_changes(const TypeTable& table, Json stored, const void* before, const void* after) {
  if (table.shape == Shape::dynamic) {
    carry_dynamic(as<DynamicObject>(before), as<DynamicObject>(after), lookup::make(stored));
  } else {
    carry_struct(table, before, after, stored);
  }
  return stored;
}

}  // namespace kubeloop::detail
