#pragma once

#include <string>
#include <vector>

#include "fake/kinds/kind.hpp"

namespace kubeloop::fake::detail {

/// What is wrong with the metadata of `object`, which replaces `live`, or is new if that is null.
Causes validate_object_metadata(const Kind& kind, const Json* live, const Json& object);

/// Drops owner references that repeat an earlier one, and adds the warnings that a server gives
/// about those and about finalizers without a domain.
void tidy_object_metadata(const Kind& kind, const Json* live, Json& object,
                          std::vector<std::string>& warnings);

}  // namespace kubeloop::fake::detail
