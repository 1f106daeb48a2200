#pragma once

#include <kubeloop/client/api_error.hpp>
#include <kubeloop/client/detail/resource_access.hpp>

namespace kubeloop::detail {

/// Sends, and decodes the reply as a new object of the access's own type.
Task<std::shared_ptr<const void>> receive_object(ResourceAccess access, RestRequest request);

/// A 404 for a kind that the server lacks names no object, and must not pass for an absent one.
inline bool means_no_such_object(const ApiError& error) {
  return error.is_not_found() && error.status().details && !error.status().details->name.empty();
}

}  // namespace kubeloop::detail
