#include <fmt/core.h>

#include <algorithm>
#include <kubeloop/object/owners.hpp>

#include "base/quote.hpp"
#include "object/table_walk.hpp"

namespace kubeloop {
namespace detail {
namespace {

/// The same object, or an earlier one of that name, in any version.
bool names_same_owner(const OwnerReference& left, const OwnerReference& right) {
  return left.kind == right.kind && left.name == right.name &&
         group_of(left.api_version) == group_of(right.api_version);
}

}  // namespace

OwnerReference reference_to(const TypeTable& table, const void* owner) {
  const ObjectMeta& metadata = metadata_of(table, owner);
  OwnerReference reference{.name = metadata.name, .uid = metadata.uid};
  if (table.shape == Shape::dynamic) {
    reference.api_version = as<DynamicObject>(owner).api_version;
    reference.kind = as<DynamicObject>(owner).kind;
  } else {
    reference.api_version = resource_of(table).api_version();
    reference.kind = table.kind->kind;
  }
  return reference;
}

void add_owner(ObjectMeta& child, OwnerReference reference, const ObjectMeta& owner) {
  const auto refuse = [&](const std::string& cause) {
    throw OwnershipError(fmt::format("{} {} cannot own {}: {}", printable(reference.kind),
                                     quote(key_of(owner).to_string()),
                                     quote(key_of(child).to_string()), cause));
  };
  if (owner.uid.empty()) refuse("the owner has no UID. Read it from the server first.");
  if (!owner.namespace_.empty() && child.namespace_ != owner.namespace_) {
    refuse("an owner in a namespace can own only objects of that namespace. Use a finalizer.");
  }
  const OwnerReference* controller = controller_of(child);
  if (reference.controller == true && controller != nullptr &&
      !names_same_owner(*controller, reference)) {
    refuse(fmt::format("it is controlled by {} {}", printable(controller->kind),
                       quote(controller->name)));
  }
  for (OwnerReference& present : child.owner_references) {
    if (!names_same_owner(present, reference)) continue;
    // A plain reference does not take control away.
    if (reference.controller == true || present.uid != reference.uid)
      present = std::move(reference);
    return;
  }
  child.owner_references.push_back(std::move(reference));
}

}  // namespace detail

const OwnerReference* controller_of(const ObjectMeta& metadata) {
  for (const OwnerReference& reference : metadata.owner_references) {
    if (reference.controller == true) return &reference;
  }
  return nullptr;
}

bool is_controlled_by(const ObjectMeta& child, const ObjectMeta& owner) {
  const OwnerReference* controller = controller_of(child);
  return controller != nullptr && controller->uid == owner.uid;
}

bool remove_owner(ObjectMeta& child, const ObjectMeta& owner) {
  return std::erase_if(child.owner_references, [&owner](const OwnerReference& reference) {
           return reference.uid == owner.uid;
         }) > 0;
}

}  // namespace kubeloop
