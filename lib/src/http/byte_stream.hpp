#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <kubeloop/base/duration.hpp>
#include <kubeloop/loop/task.hpp>
#include <optional>
#include <span>
#include <string_view>

namespace kubeloop::detail {

enum class Readiness : std::uint8_t { readable, writable };

/// The outcome of one try to read or write. A read of no bytes that is not blocked met the end.
struct Transfer {
  std::size_t bytes = 0;
  std::optional<Readiness> blocked_until{};
};

/// A TCP connection, or TLS on top of another stream.
///
/// Moving bytes never waits, and waiting never moves bytes. So a wait can be abandoned with nothing
/// lost, and an unused connection can be checked for news without keeping its executor busy.
/// Failures are TransportErrors that give only the reason; the caller knows the peer.
class ByteStream {
 public:
  virtual ~ByteStream() = default;

  virtual Transfer read_some(std::span<char> space) = 0;
  /// Whether the last read took all that had arrived, so that one may wait without another try.
  [[nodiscard]] virtual bool is_drained() const = 0;
  /// After a blocked try, the next must begin with the same bytes.
  virtual Transfer write_some(std::string_view bytes) = 0;

  /// Ends when another try is worth making, which includes after `close`.
  virtual Task<> wait(Readiness readiness) = 0;
  /// Like `wait`. The callback also runs, later, after `end_waits` or the stream's destruction.
  virtual void when_ready(Readiness readiness, std::function<void()> callback) = 0;
  virtual void end_waits() = 0;
  /// Every later try fails.
  virtual void close() = 0;

  /// Waits for at least one byte; 0 at the end. Now and then it lets the rest of the loop run.
  Task<std::size_t> read(std::span<char> space);
  /// Writes everything. Throws TimeoutError if the peer takes nothing for `stall_limit`.
  Task<> write(std::string_view bytes, Duration stall_limit = forever);

 private:
  Task<> take_turns();

  unsigned transfers_ = 0;
};

}  // namespace kubeloop::detail
