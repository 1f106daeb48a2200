#pragma once

#include <cstdint>
#include <kubeloop/http/round_tripper.hpp>
#include <kubeloop/loop/loop.hpp>
#include <memory>
#include <optional>
#include <string>

#include "http/byte_stream.hpp"
#include "http/liveness.hpp"

namespace kubeloop::detail {

/// A failure before any of the response, after which a request may deserve another connection.
class Unanswered : public TransportError {
 public:
  enum class Fate : std::uint8_t {
    /// The server has not acted on the request, and never will.
    unprocessed,
    /// A connection that had worked before turned out to be dead.
    unknown,
  };

  Unanswered(Fate fate, const std::string& message)
      : TransportError(Cause::interrupted, message), fate_(fate) {}
  [[nodiscard]] Fate fate() const { return fate_; }

 private:
  Fate fate_;
};

/// A client's connection. The pool and the bodies that come over it own it together.
class Connection {
 public:
  virtual ~Connection() = default;

  /// Whether a request could start at once. An idle connection first looks for news from its peer.
  virtual bool ready() = 0;
  /// It carries nothing, and never will again.
  [[nodiscard]] virtual bool closed() const = 0;
  /// Empty while it carries something.
  [[nodiscard]] virtual std::optional<TimePoint> idle_since() const = 0;

  /// The request has its Host header and its whole target. Await this with nothing in between
  /// since `ready`.
  virtual Task<HttpResponse> round_trip(std::shared_ptr<const HttpRequest> request) = 0;

  /// Finishes what it carries, and then closes.
  virtual void retire() = 0;
  /// Closes now. What it carries fails with `reason`.
  virtual void abort(const std::string& reason) = 0;
};

/// `peer` names the server in errors.
std::shared_ptr<Connection> make_http1_connection(Loop loop, std::unique_ptr<ByteStream> stream,
                                                  std::string peer);

/// Returns once the server has sent its settings, so that its limit on streams is known.
Task<std::shared_ptr<Connection>> open_http2_connection(std::unique_ptr<ByteStream> stream,
                                                        std::string peer, PingPolicy pings);

/// Whether a request of this method has a Content-Length even when its body is empty.
inline bool expects_body(HttpMethod method) {
  return method == HttpMethod::post || method == HttpMethod::put || method == HttpMethod::patch;
}

}  // namespace kubeloop::detail
