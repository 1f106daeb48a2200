#pragma once

#include <memory>
#include <string>

#include "http/byte_stream.hpp"
#include "http/tls_context.hpp"

namespace kubeloop::detail {

struct SecuredStream {
  std::unique_ptr<ByteStream> stream{};
  bool http2 = false;
};

/// Shakes hands as a client, and verifies `server_name`, which may be an IP address.
/// Throws TransportError, with only the reason.
Task<SecuredStream> connect_tls(std::unique_ptr<ByteStream> plain, TlsContext context,
                                std::string server_name, bool offer_http2);

Task<std::unique_ptr<ByteStream>> accept_tls(std::unique_ptr<ByteStream> plain, TlsContext context);

}  // namespace kubeloop::detail
