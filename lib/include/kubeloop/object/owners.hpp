// Owner references, by which the garbage collector deletes an object along with its owner.
#pragma once

#include <kubeloop/object/resource.hpp>

namespace kubeloop {

/// The object cannot have that owner.
class OwnershipError : public Error {
 public:
  using Error::Error;
};

namespace detail {
OwnerReference reference_to(const TypeTable& table, const void* owner);
void add_owner(ObjectMeta& child, OwnerReference reference, const ObjectMeta& owner);
}  // namespace detail

/// The reference to the object's controller, or null.
const OwnerReference* controller_of(const ObjectMeta& metadata);

/// Whether `owner`, and not an earlier object of the same name, controls `child`.
bool is_controlled_by(const ObjectMeta& child, const ObjectMeta& owner);

/// Adds a plain reference to `owner`, which must have been read from the server. Throws
/// OwnershipError if the owner is in a namespace and the child is not in the same one.
template <WholeObject Owner>
void add_owner(ObjectMeta& child, const Owner& owner) {
  detail::add_owner(child, detail::reference_to(*detail::table_of<Owner>(), &owner),
                    owner.metadata);
}

/// Likewise, and marks `owner` as the controller. Throws OwnershipError if there is another.
template <WholeObject Owner>
void set_controller(ObjectMeta& child, const Owner& owner) {
  OwnerReference reference = detail::reference_to(*detail::table_of<Owner>(), &owner);
  reference.controller = true;
  reference.block_owner_deletion = true;
  detail::add_owner(child, std::move(reference), owner.metadata);
}

/// Removes the reference to `owner`, and tells whether there was one.
bool remove_owner(ObjectMeta& child, const ObjectMeta& owner);

}  // namespace kubeloop
