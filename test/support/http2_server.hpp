#pragma once

#include <cstdint>
#include <kubeloop/http/server.hpp>
#include <memory>
#include <string>

namespace kubeloop::test {

/// Serves a RoundTripper over HTTP/2 and TLS on loopback, and misbehaves when told to. Of the
/// options, it heeds the port and the certificates. An exception from a handler or a body resets
/// the stream. Use it on its loop.
class Http2Server {
 public:
  /// Set these at any time. Each count says how many of the next requests are treated so.
  struct Script {
    /// For connections from now on.
    std::uint32_t max_streams = 100;
    /// REFUSED_STREAM.
    int refuse = 0;
    /// GOAWAY, with the request above its last stream.
    int go_away_before = 0;
    /// GOAWAY, with the request as its last stream.
    int go_away_after = 0;
    /// Bytes that are no valid frame.
    int garble = 0;
    /// A 103 before the response.
    int hint = 0;
  };

  Http2Server(const Loop& loop, std::shared_ptr<RoundTripper> handler,
              const HttpServerOptions& options);
  Http2Server(const Http2Server&) = delete;
  Http2Server& operator=(const Http2Server&) = delete;
  ~Http2Server();

  [[nodiscard]] std::uint16_t port() const;
  /// Serves until it is cancelled.
  Task<> run();

  Script& script();
  /// How many it has accepted, ever.
  [[nodiscard]] int connections() const;
  [[nodiscard]] int pings() const;

 private:
  struct State;
  class Connection;
  std::unique_ptr<State> state_;
};

}  // namespace kubeloop::test
