#pragma once

#include <kubeloop/client/detail/wire.hpp>
#include <kubeloop/client/rest_client.hpp>

namespace kubeloop::detail {

/// When a client gives up a watch that the server was asked to end after `duration`.
Duration watch_limit(Duration duration);

/// Opens such a watch. Each of its reads has a timer, unless `duration` is `forever`.
Task<std::unique_ptr<WireWatch>> open_watch(RestClient client, RestRequest request,
                                            Duration duration);

}  // namespace kubeloop::detail
