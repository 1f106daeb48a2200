#pragma once

#include <kubeloop/client/api_error.hpp>
#include <string>

namespace kubeloop::detail {

inline bool is_lease_denial(const Error& error) {
  const auto* refusal = dynamic_cast<const ApiError*>(&error);
  return refusal != nullptr && refusal->is_forbidden();
}

/// The failure of a request for a Lease, with the remedy for a denial. `permissions` is a sentence
/// that names those that are needed.
inline std::string explain_lease_failure(const Error& error, const std::string& permissions) {
  if (!is_lease_denial(error)) return error.what();
  const bool has_no_home = dynamic_cast<const ApiError&>(error).has_cause("NamespaceTerminating");
  return error.what() + (has_no_home ? ". Keep the Lease in a namespace that outlives the work"
                                     : ". " + permissions);
}

}  // namespace kubeloop::detail
