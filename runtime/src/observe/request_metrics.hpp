#pragma once

#include <kubeloop/http/round_tripper.hpp>
#include <kubeloop/observe/metrics.hpp>

namespace kubeloop::detail {

/// A link that keeps rest_client_requests_total.
std::shared_ptr<RoundTripper> count_requests(Metrics metrics, std::string host,
                                             std::shared_ptr<RoundTripper> next);

}  // namespace kubeloop::detail
