#pragma once

#include <kubeloop/http/round_tripper.hpp>

#include "observe/tracer.hpp"

namespace kubeloop::detail {

/// Starts the span of a request to `host`, which may end in a port, and adds the headers that pass
/// it on. The span names the Kubernetes object that the request is about. It has no path, query,
/// header or body, since any of them can hold a credential.
std::shared_ptr<OpenSpan> start_request_span(const OpenSpan& parent, const std::string& host,
                                             HttpRequest& request);

void note_reply_status(OpenSpan& span, int status);

}  // namespace kubeloop::detail
