#pragma once

#include <memory>
#include <string>

#include "http/byte_stream.hpp"
#include "http/endpoint.hpp"

namespace kubeloop::detail {

/// Turns a stream to a proxy into one to `target`, whose name the proxy resolves.
/// Throws TransportError, with only the reason.
Task<std::unique_ptr<ByteStream>> open_tunnel(std::unique_ptr<ByteStream> stream, ProxyUrl proxy,
                                              Endpoint target);

/// The value of a Proxy-Authorization header.
std::string proxy_authorization(const ProxyUrl::Login& login);

}  // namespace kubeloop::detail
