#include <fmt/core.h>

#include <algorithm>
#include <kubeloop/object/codec.hpp>
#include <kubeloop/object/extract.hpp>
#include <optional>
#include <unordered_map>

#include "base/quote.hpp"
#include "object/field_set.hpp"
#include "object/item_finder.hpp"
#include "object/json_encoder.hpp"
#include "object/lookup.hpp"

namespace kubeloop::detail {

struct Extraction {
  const TypeTable* table;
  FieldSet fields;
  /// Exactly what the manager owns.
  Json owned;
  /// How that encodes after a trip through the struct. A difference from this is a change.
  Json unchanged;
};

namespace {

/// What is known about one place in an object. A DynamicObject's content has no table.
struct OwnedPlace {
  const TypeTable* type = nullptr;
  const Field* field = nullptr;
  /// What the manager owns there, and what all others do. Either may be null.
  const FieldSet* own = nullptr;
  const FieldSet* others = nullptr;

  [[nodiscard]] bool is(Shape shape) const { return type != nullptr && type->shape == shape; }
  [[nodiscard]] bool holds(Shape shape) const {
    return type != nullptr && type->unwrapped().shape == shape;
  }

  [[nodiscard]] OwnedPlace step(std::string_view step) const {
    OwnedPlace next{.own = own != nullptr ? own->find(step) : nullptr,
                    .others = others != nullptr ? others->find(step) : nullptr};
    if (holds(Shape::message) && step.starts_with("f:")) {
      next.field = type->unwrapped().find(step.substr(2));
      if (next.field != nullptr) next.type = next.field->type;
    } else if (holds(Shape::list) || holds(Shape::map)) {
      next.type = type->unwrapped().element;
    } else if (is(Shape::dynamic) && step == "f:metadata") {
      next.type = &ObjectMeta::kubeloop_table;
    }
    return next;
  }

  /// Whether owning an object here means owning its presence, and not its members.
  [[nodiscard]] bool is_granular() const {
    if (others != nullptr && !others->children().empty()) return true;
    if (field != nullptr && field->merge != Merge::usual) return field->merge != Merge::atomic;
    return holds(Shape::message) && type->unwrapped().built_in && !type->unwrapped().atomic;
  }
};

// For each item of a list, the step under which the manager owns it, or nothing.
std::vector<std::string_view> owned_steps_of(const FieldSet& own, const JsonArray& list) {
  std::vector<std::string_view> steps(list.size());
  ItemFinder items(list);
  for (const auto& [step, subset] : own.children()) {
    const Json* item = items.named(ItemKey(step));
    if (item == nullptr) continue;
    std::string_view& known = steps[static_cast<std::size_t>(item - list.data())];
    if (known.empty()) known = step;
  }
  return steps;
}

class OwnedPartReader {
 public:
  OwnedPartReader(std::string subject, bool is_built_in)
      : subject_(std::move(subject)), is_built_in_(is_built_in) {}

  [[nodiscard]] std::optional<Json> read(const OwnedPlace& place, const Json* value) const {
    if (place.own->children().empty()) return value != nullptr ? leaf(place, *value) : zero(place);
    if (value != nullptr && value->is_array()) return items(place, value->get_array());
    // A plain struct is left out while all its members are zero.
    if (value == nullptr && !place.is(Shape::message)) return std::nullopt;
    return members(place, value);
  }

  [[nodiscard]] Json members(const OwnedPlace& place, const Json* object) const {
    JsonObject part;
    for (const auto& [step, subset] : place.own->children()) {
      const std::string_view key = std::string_view(step).substr(2);
      const OwnedPlace inner = place.step(step);
      const Json* value = lookup::member(object, key);
      if (value == nullptr && place.holds(Shape::message) && inner.field == nullptr) {
        throw InvalidArgument(fmt::format(
            "cannot extract {}: it owns the field {}, which {} has no member for. Add the member, "
            "or extract from a DynamicObject.",
            subject_, quote(key), place.type->unwrapped().name));
      }
      if (value == nullptr && place.holds(Shape::map)) continue;
      if (std::optional<Json> found = read(inner, value)) part[key] = std::move(*found);
    }
    return part;
  }

 private:
  static Json leaf(const OwnedPlace& place, const Json& value) {
    return value.is_object() && place.is_granular() ? JsonObject() : value;
  }

  // For an owned field that is missing, because its zero is left out.
  [[nodiscard]] std::optional<Json> zero(const OwnedPlace& place) const {
    if (place.is(Shape::boolean)) return Json(false);
    if (place.is(Shape::string)) return Json("");
    if (place.is(Shape::int32) || place.is(Shape::int64) || place.is(Shape::real) ||
        place.is(Shape::int_or_string)) {
      return Json(0);
    }
    if (place.is(Shape::message) || place.is(Shape::map)) return Json(JsonObject());
    if (place.is(Shape::list)) return Json(JsonArray());
    // To a built-in type, null is the zero of every field.
    return is_built_in_ ? std::optional(Json()) : std::nullopt;
  }

  [[nodiscard]] Json items(const OwnedPlace& place, const JsonArray& list) const {
    JsonArray part;
    const std::vector<std::string_view> steps = owned_steps_of(*place.own, list);
    for (std::size_t index = 0; index < list.size(); ++index) {
      if (steps[index].empty()) continue;
      const Json& item = list[index];
      const OwnedPlace inner = place.step(steps[index]);
      part.push_back(inner.own->children().empty() ? item : members(inner, &item));
    }
    return part;
  }

  std::string subject_;
  bool is_built_in_;
};

/// Carries a user's changes, from `before` to `after`, over to what the manager owns.
class OwnedPartEditor {
 public:
  explicit OwnedPartEditor(std::span<const FieldChain> zeros) : zeros_(zeros) {}

  std::optional<Json> edit(const OwnedPlace& place, const Json* owned, const Json* before,
                           const Json* after) {
    const bool same = before != nullptr && after != nullptr ? *before == *after : before == after;
    if (same && !leads_to_zero()) return owned != nullptr ? std::optional(*owned) : std::nullopt;
    const bool is_plain = place.is(Shape::message);
    if (after == nullptr && !is_plain) return std::nullopt;
    if (is_plain || (before != nullptr && before->is_object() && after->is_object())) {
      JsonObject part = members(place, owned, before, after);
      const bool was_empty = owned != nullptr && *owned == JsonObject();
      if (part.empty() && is_plain && !was_empty && !leads_to_zero()) return std::nullopt;
      return Json(std::move(part));
    }
    if (before != nullptr && owned != nullptr && before->is_array() && owned->is_array() &&
        after->is_array()) {
      return items(place, owned->get_array(), before->get_array(), after->get_array());
    }
    return *after;
  }

 private:
  [[nodiscard]] bool leads_to_zero() const {
    return std::ranges::any_of(zeros_, [this](const FieldChain& zero) {
      return zero.size() >= chain_.size() && std::equal(chain_.begin(), chain_.end(), zero.begin());
    });
  }

  JsonObject members(const OwnedPlace& place, const Json* owned, const Json* before,
                     const Json* after) {
    JsonObject part;
    for (const Json* source : {after, owned}) {
      if (source == nullptr || !source->is_object()) continue;
      for (const auto& entry : source->get_object()) {
        const std::string_view key = entry.key();
        if (source != after && lookup::member(after, key) != nullptr) continue;
        const OwnedPlace inner = place.step(FieldSet::field_step(key));
        const bool is_field = !place.holds(Shape::map);
        if (is_field) chain_.push_back(inner.field);
        std::optional<Json> value = edit(inner, lookup::member(owned, key),
                                         lookup::member(before, key), lookup::member(after, key));
        if (is_field) chain_.pop_back();
        if (value) part[key] = std::move(*value);
      }
    }
    return part;
  }

  Json items(const OwnedPlace& place, const JsonArray& owned, const JsonArray& before,
             const JsonArray& after) {
    const bool has_keys = place.own != nullptr && !place.own->children().empty() &&
                          place.own->children().front().step.starts_with("k:");
    const Json keys = has_keys ? parse_json(place.own->children().front().step.substr(2)) : Json();
    const auto identity = [&](const Json& item) {
      if (!has_keys) return FieldSet::value_step(item);
      JsonObject present;
      for (const auto& key : keys.as_object()) {
        if (const Json* value = lookup::member(&item, key.key())) present[key.key()] = *value;
      }
      return FieldSet::keys_step(present);
    };
    std::unordered_map<std::string, std::size_t> places;
    for (std::size_t index = 0; index < before.size(); ++index) {
      places.try_emplace(identity(before[index]), index);
    }
    const auto steps =
        has_keys ? owned_steps_of(*place.own, owned) : std::vector<std::string_view>(owned.size());
    JsonArray part;
    for (const Json& item : after) {
      const auto was = places.find(identity(item));
      if (was == places.end()) {
        part.push_back(item);
        continue;
      }
      const Json& exact = owned.at(was->second);
      const OwnedPlace inner = place.step(steps[was->second]);
      part.push_back(edit(inner, &exact, &before[was->second], &item).value_or(JsonObject()));
    }
    return part;
  }

  std::span<const FieldChain> zeros_;
  FieldChain chain_;
};

// Every write of something that can be owned leaves an entry in managedFields.
bool has_ownable_content(const Json& object, const ObjectMeta& metadata) {
  const auto is_content = [](const auto& entry) {
    return entry.key() != "apiVersion" && entry.key() != "kind" && entry.key() != "metadata";
  };
  return !metadata.labels.empty() || !metadata.annotations.empty() ||
         !metadata.finalizers.empty() || !metadata.owner_references.empty() ||
         std::ranges::any_of(object.as_object(), is_content);
}

bool is_built_in_object(const TypeTable& table, const Json& object) {
  if (table.shape != Shape::dynamic) return table.built_in;
  const std::string_view group = group_of(lookup::text(object, "apiVersion"));
  return group.find('.') == std::string_view::npos || group.ends_with(".k8s.io");
}

}  // namespace

std::shared_ptr<const Extraction> extract(const TypeTable& table, const void* object,
                                          std::string_view manager, std::string_view subresource,
                                          void* part) {
  const ObjectMeta& metadata = metadata_of(table, object);
  const Json whole = encode_json(table, object);
  std::string subject = fmt::format("the part of {} that {} applied",
                                    quote(key_of(metadata).to_string()), quote(manager));
  if (metadata.managed_fields.empty() && has_ownable_content(whole, metadata)) {
    throw InvalidArgument(fmt::format(
        "cannot extract {}: the object has no managedFields. Read it from the server, or from a "
        "cache that keeps them.",
        subject));
  }
  FieldSet own;
  FieldSet others;
  for (const ManagedFieldsEntry& entry : metadata.managed_fields) {
    if (!entry.fields_v1) continue;
    const bool is_own =
        entry.manager == manager && entry.operation == "Apply" && entry.subresource == subresource;
    (is_own ? own : others) |= FieldSet::parse(entry.fields_v1->parse());
  }

  Json owned = OwnedPartReader(std::move(subject), is_built_in_object(table, whole))
                   .members({.type = &table, .own = &own, .others = &others}, &whole);
  for (const char* key : {"apiVersion", "kind"}) {
    if (const Json* value = lookup::member(&whole, key)) owned.as_object()[key] = *value;
  }
  JsonObject& identity = lookup::make(owned, "metadata");
  identity["name"] = metadata.name;
  if (!metadata.namespace_.empty()) identity["namespace"] = metadata.namespace_;

  decode_json(table, owned, part);
  return std::make_shared<const Extraction>(
      Extraction{.table = &table,
                 .fields = std::move(own),
                 .owned = std::move(owned),
                 .unchanged = encode_apply_configuration(table, part, {})});
}

Json configuration_of(const Extraction& extraction, const void* part,
                      std::span<const FieldChain> zeros) {
  const Json now = encode_apply_configuration(*extraction.table, part, zeros);
  return OwnedPartEditor(zeros)
      .edit({.type = extraction.table, .own = &extraction.fields}, &extraction.owned,
            &extraction.unchanged, &now)
      .value_or(JsonObject());
}

}  // namespace kubeloop::detail
