// What `ensure_owned` has made or found belongs to a field manager of its own, so that no apply of
// the controller removes it.
#pragma once

#include <kubeloop/controller/detail/declaration.hpp>
#include <kubeloop/object/patch.hpp>

namespace kubeloop::detail {

inline constexpr const char* ensuring_manager = "kubeloop-ensure";

bool is_ensured(const ObjectMeta& child);

/// Gives that manager a share in all that the controller has written to a child that it made in
/// another way. Empty if the child is ensured already, or has nothing of the controller's.
std::optional<Patch> patch_to_ensure(const ObjectMeta& child, const FieldManagers& managers,
                                     Time now);

}  // namespace kubeloop::detail
