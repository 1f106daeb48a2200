#pragma once

#include <kubeloop/client/detail/wire.hpp>
#include <kubeloop/client/rest_client.hpp>

namespace kubeloop::detail {

/// Opens a watch that the server was asked to end after `duration`.
Task<std::unique_ptr<WireWatch>> open_watch(RestClient client, RestRequest request,
                                            Duration duration);

}  // namespace kubeloop::detail
