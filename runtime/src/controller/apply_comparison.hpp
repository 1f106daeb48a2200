#pragma once

#include <kubeloop/object/json.hpp>
#include <kubeloop/object/meta.hpp>

namespace kubeloop::detail {

/// The entry for what `manager` has applied to the object itself, or null.
const ManagedFieldsEntry* applied_by(const ObjectMeta& metadata, std::string_view manager);

/// Whether applying `configuration` to `live` is sure to change nothing: the manager owns exactly
/// these fields, and each has this value. `owned` is its FieldsV1, which also shows how each list
/// merges, so no schema is needed. False also where that cannot be told.
bool changes_nothing(const Json& configuration, const Json& live, const Json& owned);

}  // namespace kubeloop::detail
