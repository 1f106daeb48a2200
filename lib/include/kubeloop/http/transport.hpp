// The last link of a round-tripper chain: the one with the sockets.
#pragma once

#include <cstdint>
#include <kubeloop/base/duration.hpp>
#include <kubeloop/base/log.hpp>
#include <kubeloop/http/round_tripper.hpp>
#include <kubeloop/http/tls.hpp>
#include <kubeloop/loop/loop.hpp>
#include <memory>
#include <string>

namespace kubeloop {

/// Which versions of HTTP a transport may speak.
enum class HttpVersion : std::uint8_t {
  /// HTTP/2 where the server offers it during the TLS handshake, and HTTP/1.1 elsewhere.
  automatic,
  /// HTTP/1.1 alone.
  http1,
};

/// For `make_transport`. Only `server` must be given.
struct TransportOptions {
  /// An http or https URL. Its path, if any, goes before that of every request.
  std::string server{};
  /// For an https server. By default it is verified against the system's authorities.
  TlsOptions tls{};
  /// An http, https or socks5 URL, which may hold `user:password@`. Empty means a direct
  /// connection: the transport never reads the environment.
  std::string proxy_url{};
  /// A WebSocket uses HTTP/1.1 whatever this says.
  HttpVersion http_version = HttpVersion::automatic;
  /// Asks for gzip and inflates it, unless a request has an Accept-Encoding of its own.
  bool compression = true;

  /// For the name lookup, the TCP connection and the proxy's tunnel, together.
  Duration connect_timeout = std::chrono::seconds(30);
  /// For the TLS handshake, and then once more for HTTP/2's exchange of settings.
  Duration handshake_timeout = std::chrono::seconds(10);
  /// A connection that has been unused for longer is not used again.
  Duration idle_timeout = std::chrono::seconds(90);
  /// An HTTP/2 or WebSocket peer that has been silent for this long gets a ping.
  Duration ping_interval = std::chrono::seconds(30);
  /// A peer that stays silent for this long after a ping is given up.
  Duration ping_timeout = std::chrono::seconds(15);

  /// Hears of new connections and of requests that are sent again, at the level debug.
  Logger logger{};
};

/// Pooled connections to one server. Use and destroy it on its loop, or after that has stopped.
///
/// It sends a request a second time only if the server cannot have acted on it, or if it is a GET,
/// HEAD or OPTIONS that met a reused connection which turned out to be dead. While no request or
/// body is outstanding, it gives its executor no work.
class Transport : public RoundTripper {
 public:
  /// The client certificate from now on; an empty one means none. A change closes every connection,
  /// since each speaks for the old identity: what is in flight fails as interrupted. Only
  /// WebSockets carry on.
  /// Throws InvalidArgument, and keeps the old identity, if this one is unusable.
  virtual void set_identity(TlsIdentity identity) = 0;

  /// The authorities from now on. After a change, open connections finish what they carry and get
  /// nothing new. Throws InvalidArgument, and keeps the old authorities, if the PEM is empty or
  /// unusable.
  virtual void set_ca(std::string ca_pem) = 0;
};

/// Connects to nothing yet. Throws InvalidArgument for a bad URL, certificate or key.
std::shared_ptr<Transport> make_transport(Loop loop, TransportOptions options);

}  // namespace kubeloop
