#pragma once

#include <kubeloop/client/detail/resource_access.hpp>

namespace kubeloop::detail {

/// Sends, and decodes the reply as a new object of the access's own type.
Task<std::shared_ptr<const void>> receive_object(ResourceAccess access, RestRequest request);

}  // namespace kubeloop::detail
