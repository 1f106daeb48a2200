#pragma once

#include <kubeloop/http/round_tripper.hpp>
#include <memory>
#include <string>

#include "http/byte_stream.hpp"
#include "http/liveness.hpp"

namespace kubeloop::detail {

/// Throws InvalidArgument unless the request is fit to ask for a WebSocket.
void check_web_socket_request(const HttpRequest& request);

/// The client's side. The request has its Host header and its whole target.
Task<HttpResponse> request_web_socket(std::unique_ptr<ByteStream> stream, HttpRequest request,
                                      std::string peer, PingPolicy pings);

/// The server's side, once it has read a request with these headers.
Task<std::unique_ptr<WebSocket>> grant_web_socket(std::unique_ptr<ByteStream> stream,
                                                  Headers request_headers, std::string protocol);

}  // namespace kubeloop::detail
