#pragma once

#include "fake/schema/schema.hpp"

namespace kubeloop::fake::detail {

/// Applies a strategic merge patch to an object of a built-in type. Throws Rejection.
void strategic_merge(const Schema& schema, Json& target, const Json& patch);

}  // namespace kubeloop::fake::detail
