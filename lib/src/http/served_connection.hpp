#pragma once

#include <kubeloop/http/server.hpp>
#include <memory>

#include "http/byte_stream.hpp"

namespace kubeloop::detail {

/// Answers one client's HTTP/1.1 requests, until either side has had enough. Throws Error if the
/// client misbehaves or vanishes.
Task<> serve_http1(std::unique_ptr<ByteStream> stream, RoundTripper& handler,
                   const HttpServerOptions& options);

}  // namespace kubeloop::detail
