// What a DELETE does to an object. Knows no store and no clock.
#pragma once

#include <cstdint>
#include <kubeloop/object/meta.hpp>

#include "fake/served_resource.hpp"

namespace kubeloop::fake::detail {

inline constexpr std::string_view orphan_finalizer = "orphan";
inline constexpr std::string_view foreground_finalizer = "foregroundDeletion";
inline constexpr std::string_view definition_finalizer =
    "customresourcecleanup.apiextensions.k8s.io";

struct DeletionPlan {
  /// The object, marked as being deleted; or null if there is nothing to write first.
  Json marked{};
  /// Nothing holds the object back.
  bool remove = false;
};

/// Throws Refusal: 409 if a precondition fails, 403 for a namespace that must stay.
DeletionPlan plan_deletion(const ServedResource& resource, const Json& live,
                           const DeleteOptions& options, Time now);

/// Whether an update to `object` lets go of the last thing that kept the deleted `live`.
bool update_finishes_deletion(const ServedResource& resource, const Json& live, const Json& object);

/// Whether a finished DELETE answers with the object, and not with a Status.
bool deletion_returns_object(const ServedResource& resource);

/// Whether a DELETE that names no policy orphans the dependents.
bool orphans_by_default(const ServedResource& resource);

}  // namespace kubeloop::fake::detail
