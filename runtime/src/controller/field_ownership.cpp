#include "controller/field_ownership.hpp"

#include <algorithm>
#include <kubeloop/object/codec.hpp>

#include "controller/stored_json.hpp"
#include "object/item_finder.hpp"
#include "object/lookup.hpp"

namespace kubeloop::detail {
namespace {

bool is_apply_entry(const ManagedFieldsEntry& entry) { return entry.operation == "Apply"; }

/// `item` is the key of the list item that `value` is, whose parts every writer of it sets.
bool sets_any_below(const Json& value, const FieldSet& fields, const ItemKey& item) {
  if (fields.children().empty()) return true;
  ItemFinder items(lookup::items(value));
  return std::ranges::any_of(fields.children(), [&](const FieldSet::Child& child) {
    const ItemKey key(child.step);
    const Json* inner = items.find(key);
    if (child.step.starts_with("f:")) {
      const std::string_view name = std::string_view(child.step).substr(2);
      if (!item.has_part(name)) inner = lookup::members(value).if_contains(name);
    }
    return inner != nullptr && sets_any_below(*inner, child.set, key);
  });
}

/// An apply must remove neither a status nor a finalizer that was written beside the object, nor a
/// part of which it says nothing at all, such as the data of a Secret that it only labels.
FieldSet parts_to_replace(const FieldSet& fields, const Json& configuration) {
  FieldSet parts;
  for (const auto& member : lookup::members(configuration)) {
    const std::string step = FieldSet::field_step(member.key());
    const FieldSet* held = fields.find(step);
    if (held == nullptr || member.key() == "status") continue;
    FieldSet part = *held;
    if (member.key() == "metadata") part.take("f:finalizers");
    parts.add(step, std::move(part));
  }
  return parts;
}

bool names_owner(const Json& configuration, const std::string& uid) {
  return std::ranges::any_of(
      lookup::items(configuration, "metadata", "ownerReferences"),
      [&uid](const Json& owner) { return lookup::text(owner, "uid") == uid; });
}

bool owns_references(const FieldSet& fields) {
  const FieldSet* metadata = fields.find("f:metadata");
  return metadata != nullptr && metadata->find("f:ownerReferences") != nullptr;
}

/// What `fields` holds at and under the places that are members of `places`.
FieldSet part_under(const FieldSet& fields, const FieldSet& places) {
  if (places.is_member()) return fields;
  FieldSet part;
  for (const auto& [step, inner] : places.children()) {
    if (const FieldSet* held = fields.find(step)) part.add(step, part_under(*held, inner));
  }
  return part;
}

}  // namespace

bool may_be_inherited(const ManagedFieldsEntry& entry, const FieldManagers& managers) {
  if (entry.manager == managers.current) return !is_apply_entry(entry);
  return (!managers.unqualified.empty() && entry.manager == managers.unqualified) ||
         std::ranges::count(managers.former, entry.manager) > 0;
}

bool owns_reference_to(const FieldSet& fields, const std::string& uid) {
  const FieldSet* metadata = fields.find("f:metadata");
  const FieldSet* owners = metadata == nullptr ? nullptr : metadata->find("f:ownerReferences");
  return owners != nullptr && owners->find(FieldSet::keys_step({{"uid", uid}})) != nullptr;
}

bool sets_any(const Json& configuration, const FieldSet& fields) {
  return !fields.children().empty() && sets_any_below(configuration, fields, ItemKey(""));
}

FieldOwnership::FieldOwnership(const ObjectMeta& live, const FieldManagers& managers,
                               std::string api_version)
    : managers_(managers),
      resource_version_(live.resource_version),
      created_(live.creation_timestamp),
      applied_{.entry = {.manager = managers.current,
                         .operation = "Apply",
                         .api_version = std::move(api_version),
                         .fields_type = "FieldsV1"},
               .fields = {}} {
  for (const ManagedFieldsEntry& entry : live.managed_fields) {
    Owner owner{entry, entry.fields_v1 ? FieldSet::parse(entry.fields_v1->parse()) : FieldSet()};
    if (entry.manager == managers.current && is_apply_entry(entry) && entry.subresource.empty()) {
      applied_ = std::move(owner);
      has_applied_ = true;
    } else {
      others_.push_back(std::move(owner));
    }
  }
}

void FieldOwnership::take(Owner& from, const FieldSet& fields) {
  if (fields.empty()) return;
  if (!applied_.entry.time) applied_.entry.time = from.entry.time;
  applied_.fields |= fields;
  from.fields -= fields;
  changed_ = true;
}

bool FieldOwnership::is_ours(const Owner& owner, const Json& configuration,
                             const std::string& owner_uid) const {
  if (!owner.entry.subresource.empty() || !may_be_inherited(owner.entry, managers_)) return false;
  const bool is_named = std::ranges::count(managers_.former, owner.entry.manager) > 0;
  const bool made_child = owns_reference_to(owner.fields, owner_uid);
  if (is_apply_entry(owner.entry)) {
    if (made_child || is_named) return true;
  } else {
    // An apply that leaves out the owner is about a few fields, and not the whole child.
    if (owns_references(owner.fields)) return made_child && names_owner(configuration, owner_uid);
    // Of other updates, only the one that made the object stands for all that is wanted of it.
    if (!is_named || owner.entry.time != created_) return false;
  }
  // Only once, or two operators that set one field would take it from each other for ever.
  return !has_applied_ && sets_any(configuration, owner.fields);
}

void FieldOwnership::inherit(const Json& configuration, const std::string& owner_uid) {
  for (Owner& owner : others_) {
    if (is_apply_entry(owner.entry) && is_ours(owner, configuration, owner_uid)) {
      take(owner, FieldSet(owner.fields));
    }
  }
  // What it updates beside its applies is not for an apply to remove.
  if (!applied_.fields.empty()) return;
  for (Owner& owner : others_) {
    if (!is_apply_entry(owner.entry) && is_ours(owner, configuration, owner_uid)) {
      take(owner, parts_to_replace(owner.fields, configuration));
    }
  }
}

void FieldOwnership::end_sharing() {
  for (Owner& owner : others_) {
    if (!is_apply_entry(owner.entry) && owner.entry.subresource.empty() &&
        may_be_inherited(owner.entry, managers_)) {
      take(owner, owner.fields & applied_.fields);
    }
  }
}

void FieldOwnership::claim(const FieldSet& fields) {
  for (Owner& owner : others_) take(owner, part_under(owner.fields, fields));
  if ((fields & applied_.fields) == fields) return;
  applied_.fields |= fields;
  changed_ = true;
}

FieldSet FieldOwnership::foreign() const {
  FieldSet all;
  for (const Owner& owner : others_) all |= owner.fields;
  return all;
}

FieldSet FieldOwnership::everyones() const {
  FieldSet all = foreign();
  all |= applied_.fields;
  return all;
}

std::optional<Patch> FieldOwnership::patch() const {
  if (!changed_) return std::nullopt;
  JsonArray entries;
  const auto add = [&entries](const Owner& owner) {
    if (owner.fields.children().empty()) return;
    ManagedFieldsEntry entry = owner.entry;
    entry.fields_v1 = RawJson::from_value(owner.fields.to_json());
    entries.push_back(to_json(entry));
  };
  add(applied_);
  std::ranges::for_each(others_, add);
  return guarded_metadata_patch(resource_version_, "managedFields", std::move(entries));
}

}  // namespace kubeloop::detail
