#pragma once

#include <kubeloop/loop/task.hpp>
#include <optional>
#include <string>

namespace kubeloop {

/// One end of a WebSocket. It belongs to one loop, and must outlive its calls. Destroying it drops
/// the connection.
///
/// One `read` may overlap with any number of `write`s. While a read waits, pings are answered and
/// a silent peer is pinged, so that a dead one is noticed. Failures are TransportErrors. After a
/// failed or cancelled call the connection is gone, but what had arrived before a write failed can
/// still be read.
class WebSocket {
 public:
  virtual ~WebSocket() = default;

  /// The subprotocol that the server chose.
  [[nodiscard]] virtual const std::string& protocol() const = 0;

  /// The next whole message, of at most 16 MiB. Empty once the socket has been closed in order.
  virtual Task<std::optional<std::string>> read() = 0;
  /// Sends one binary message, after those of earlier calls.
  virtual Task<> write(std::string message) = 0;
  /// Ends the conversation in order, after the writes so far. Does nothing if it has ended.
  virtual Task<> close() = 0;
};

}  // namespace kubeloop
