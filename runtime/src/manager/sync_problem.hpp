#pragma once

#include <kubeloop/cache/informer_options.hpp>
#include <kubeloop/object/api_resource.hpp>

namespace kubeloop::detail {

/// Whether a cache's failure says that the server does not have its kind.
inline bool is_kind_missing(const std::optional<WatchFailure>& failure) {
  return failure && failure->code == 404;
}

/// Why a cache has not synced, with the rule or command that fixes it where that is known.
/// `failure` is its last one. An empty namespace means all.
std::string explain_sync_problem(const std::optional<WatchFailure>& failure,
                                 const ApiResource& resource, const std::string& namespace_name,
                                 const std::string& program);

}  // namespace kubeloop::detail
