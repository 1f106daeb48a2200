#pragma once

#include <kubeloop/config/connect.hpp>
#include <kubeloop/http/transport.hpp>

#include "config/credential_links.hpp"

namespace kubeloop::test {

/// Stands where the sockets would be. Its reply's body is the request's Authorization header.
struct RecordingTransport final : Transport {
  Task<HttpResponse> round_trip(HttpRequest request) override {
    if (refuse_handshake) throw TransportError(TransportError::Cause::tls, "unknown authority");
    headers = std::move(request.headers);
    co_return HttpResponse{
        .status = status,
        .body = make_body(std::string(headers.get("Authorization").value_or("")))};
  }
  void set_identity(TlsIdentity fresh) override {
    if (fresh.key_pem == "mismatched") throw InvalidArgument("the key is not the certificate's");
    identity = std::move(fresh);
  }
  void set_ca(std::string pem) override { ca = std::move(pem); }

  int status = 200;
  bool refuse_handshake = false;
  Headers headers;
  TlsIdentity identity;
  std::string ca;
};

/// The Authorization header that a request through `chain` arrives with at a RecordingTransport.
inline Task<std::string> authorization_through(RoundTripper& chain, HttpRequest request = {}) {
  const HttpResponse response = co_await chain.round_trip(std::move(request));
  co_return co_await read_all(*response.body, 1U << 20U);
}

}  // namespace kubeloop::test
