#pragma once

#include <cstddef>
#include <cstdint>
#include <kubeloop/base/log.hpp>
#include <kubeloop/http/round_tripper.hpp>
#include <kubeloop/http/tls.hpp>
#include <kubeloop/loop/loop.hpp>
#include <memory>
#include <string>

namespace kubeloop {

/// Where an HttpServer listens, and its limits. By default it speaks plain HTTP, on a free port of
/// loopback.
struct HttpServerOptions {
  /// An IPv4 or IPv6 address. "::" is every address of both kinds.
  std::string address = "127.0.0.1";
  /// 0 means any free port.
  std::uint16_t port = 0;
  /// The server's certificate and key. Empty means plain HTTP.
  TlsIdentity identity{};
  /// If not empty, every client must show a certificate that one of these has signed.
  std::string client_ca_pem{};

  /// A request with more gets 431.
  std::size_t max_header_bytes = std::size_t{64} << 10U;
  /// A request with more gets 413.
  std::size_t max_body_bytes = std::size_t{16} << 20U;
  /// More clients than this wait until one has left.
  std::size_t max_connections = 1000;
  /// The time that a client has for its handshake, for each whole request, and for taking each
  /// piece of a reply. A streamed reply may be silent for any time.
  Duration idle_timeout = std::chrono::seconds(90);

  /// Hears of the handler's exceptions.
  Logger logger{};
};

/// Serves a RoundTripper over HTTP/1.1.
///
/// Each piece of a response's body is sent as soon as it is read. When a client goes away, the
/// call or the read that works for it is cancelled, and the body is destroyed. An exception from
/// the handler is logged and answered with 500; one from a body cuts the connection.
/// A handler accepts a WebSocket with `accept_web_socket`.
class HttpServer {
 public:
  /// Listens at once. Throws InvalidArgument for bad options, and Error if it cannot listen.
  HttpServer(const Loop& loop, std::shared_ptr<RoundTripper> handler,
             HttpServerOptions options = {});
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;
  ~HttpServer();

  /// The port that it listens on, also where the system chose it.
  [[nodiscard]] std::uint16_t port() const;
  /// As in "https://127.0.0.1:41234".
  [[nodiscard]] std::string url() const;

  /// Serves until it is cancelled, and then closes the port and every connection. Call it once.
  /// The task may outlive the server.
  Task<> run();

  /// The certificate for connections from now on. Throws InvalidArgument, and keeps the old one,
  /// if it is unusable.
  void set_identity(const TlsIdentity& identity);

 private:
  class State;
  std::shared_ptr<State> state_;
};

/// The response with which a handler of HttpServer accepts a request for a WebSocket. `protocol` is
/// one of the request's `websocket_protocols`. The connection ends when `serve` does.
HttpResponse accept_web_socket(std::string_view protocol, std::function<Task<>(WebSocket&)> serve);

}  // namespace kubeloop
