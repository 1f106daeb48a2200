#pragma once

#include <kubeloop/http/transport.hpp>
#include <optional>

#include "http/connection.hpp"
#include "http/endpoint.hpp"
#include "http/tls_stream.hpp"

namespace kubeloop::detail {

/// The way to one server: TCP, then any proxy, then TLS. It never changes, so a dial that is under
/// way can keep one after its transport has taken up other certificates.
class Dialer {
 public:
  /// Throws InvalidArgument.
  explicit Dialer(TransportOptions options);

  [[nodiscard]] const TransportOptions& options() const { return options_; }
  /// The server, for messages.
  [[nodiscard]] const std::string& peer() const { return peer_; }
  [[nodiscard]] bool offers_http2() const;
  [[nodiscard]] PingPolicy pings() const;

  /// Gives a request the Host, the target and the proxy's login that this way needs.
  void address(HttpRequest& request) const;

  struct Dialed {
    std::shared_ptr<Connection> connection{};
    bool http2 = false;
  };
  [[nodiscard]] Task<Dialed> dial() const;
  /// A stream that leads to the server itself, for HTTP/1.1.
  [[nodiscard]] Task<std::unique_ptr<ByteStream>> dial_for_upgrade() const;

 private:
  /// Whether plain requests are handed to the proxy whole, rather than tunnelled.
  [[nodiscard]] bool proxy_forwards() const;
  [[nodiscard]] Task<std::unique_ptr<ByteStream>> reach(bool tunnel) const;
  [[nodiscard]] Task<SecuredStream> open(bool for_upgrade) const;

  TransportOptions options_;
  ServerUrl server_;
  std::optional<ProxyUrl> proxy_;
  std::optional<TlsContext> server_tls_;
  std::optional<TlsContext> proxy_tls_;
  std::string peer_;
};

}  // namespace kubeloop::detail
