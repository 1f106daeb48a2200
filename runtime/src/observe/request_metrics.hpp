// Links that measure requests, and give each a span if its task runs in one. A request is timed
// until its reply has been read, or until it fails or is cancelled; a stream, until it is open.
#pragma once

#include <kubeloop/http/round_tripper.hpp>
#include <kubeloop/loop/loop.hpp>
#include <kubeloop/observe/metrics.hpp>

namespace kubeloop::detail {

/// For an API server. It keeps the rest_client_* series, and times no watch.
std::shared_ptr<RoundTripper> observe_api_requests(Loop loop, Metrics metrics, std::string host,
                                                   std::shared_ptr<RoundTripper> next);

/// For an application. Pods come and go, so `host` is in spans but in no label.
std::shared_ptr<RoundTripper> observe_app_requests(Loop loop, Metrics metrics,
                                                   std::string controller, std::string host,
                                                   std::shared_ptr<RoundTripper> next);

}  // namespace kubeloop::detail
