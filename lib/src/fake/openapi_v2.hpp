#pragma once

#include "fake/catalog.hpp"

namespace kubeloop::fake::detail {

/// kubectl falls back on OpenAPI v2 for a `kind: List`, and for a kind whose CRD it has just made.
/// All that it needs to learn there is that each kind's PATCH takes fieldValidation.
std::string openapi_v2_protobuf(const Catalog& catalog);

}  // namespace kubeloop::fake::detail
