#pragma once

#include <span>

#include "fake/kinds/kind.hpp"

namespace kubeloop::fake::detail {

/// The body of /openapi/v3/api/v1 or /openapi/v3/apis/GROUP/VERSION, for that version's kinds.
Json openapi_document(std::span<const std::shared_ptr<const Kind>> kinds);

}  // namespace kubeloop::fake::detail
