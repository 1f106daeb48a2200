#pragma once

#include "fake/kinds/check.hpp"

namespace kubeloop::fake::detail {

/// Checks that an openAPIV3Schema is one that a server takes: that it uses only what Kubernetes
/// supports, gives every value one type, and has defaults that fit it.
void validate_structural(const Check& schema);

}  // namespace kubeloop::fake::detail
