#pragma once

#include <functional>
#include <kubeloop/http/round_tripper.hpp>
#include <kubeloop/loop/loop.hpp>
#include <memory>
#include <string>

#include <boost/asio/buffer.hpp>
#include <boost/asio/error.hpp>
#include <boost/beast/core/buffer_traits.hpp>
#include <boost/beast/core/role.hpp>

#include "http/byte_stream.hpp"

namespace kubeloop::detail {

/// A ByteStream in the shape that Beast's WebSocket wants. Beast dictates the names.
/// The handlers of its operations must keep it alive, and all run on its loop.
class BeastStream {
 public:
  using executor_type = Executor;

  /// `on_input` is called whenever bytes have arrived.
  BeastStream(Loop loop, std::unique_ptr<ByteStream> stream, std::function<void()> on_input)
      : loop_(std::move(loop)), stream_(std::move(stream)), on_input_(std::move(on_input)) {}

  [[nodiscard]] Executor get_executor() const noexcept { return loop_.executor(); }
  /// Why a read failed with `connection_aborted`, or why a write was lost.
  [[nodiscard]] const std::optional<TransportError>& failure() const { return failure_; }
  void close() { stream_->close(); }

  template <class Buffers, class Handler>
  void async_read_some(const Buffers& buffers, Handler&& handler) {
    std::span<char> space;
    const auto end = boost::asio::buffer_sequence_end(buffers);
    for (auto it = boost::asio::buffer_sequence_begin(buffers); space.empty() && it != end; ++it) {
      const boost::asio::mutable_buffer buffer = *it;
      space = {static_cast<char*>(buffer.data()), buffer.size()};
    }
    transfer([this, space] { return read(space); }, erased(std::forward<Handler>(handler)));
  }

  /// Joins the pieces, so that a frame's header does not travel alone.
  template <class Buffers, class Handler>
  void async_write_some(const Buffers& buffers, Handler&& handler) {
    outgoing_.resize(std::min(boost::beast::buffer_bytes(buffers), std::size_t{16} << 10U));
    boost::asio::buffer_copy(boost::asio::buffer(outgoing_), buffers);
    transfer([this] { return write(); }, erased(std::forward<Handler>(handler)));
  }

  template <class Handler>
  friend void async_teardown(boost::beast::role_type /*role*/, BeastStream& self,
                             Handler&& handler) {
    self.close();
    self.loop_.post([shared = std::make_shared<std::decay_t<Handler>>(
                         std::forward<Handler>(handler))] { (*shared)(ErrorCode()); });
  }

  friend void beast_close_socket(BeastStream& self) { self.close(); }

 private:
  using ErrorCode = boost::system::error_code;
  using Completion = std::function<void(ErrorCode, std::size_t)>;

  template <class Handler>
  static Completion erased(Handler&& handler) {
    return [shared = std::make_shared<std::decay_t<Handler>>(std::forward<Handler>(handler))](
               ErrorCode error, std::size_t bytes) { (*shared)(error, bytes); };
  }

  Transfer read(std::span<char> space) {
    if (space.empty()) return {};
    const Transfer outcome = stream_->read_some(space);
    if (outcome.bytes > 0) on_input_();
    at_end_ = outcome.bytes == 0 && !outcome.blocked_until;
    return outcome;
  }

  /// Beast stops reading once a write has failed, though the peer's last messages may be waiting.
  /// So it is not told.
  Transfer write() {
    try {
      if (!outgoing_.empty()) return stream_->write_some(outgoing_);
    } catch (const TransportError& reason) {
      if (!failure_) failure_ = reason;
    }
    return {.bytes = outgoing_.size()};
  }

  void transfer(const std::function<Transfer()>& attempt, const Completion& done) {
    ErrorCode error;
    Transfer outcome;
    try {
      outcome = attempt();
      if (std::exchange(at_end_, false)) error = boost::asio::error::eof;
    } catch (const TransportError& reason) {
      if (!failure_) failure_ = reason;
      error = boost::asio::error::connection_aborted;
    }
    if (outcome.blocked_until) {
      stream_->when_ready(*outcome.blocked_until,
                          [this, attempt, done] { transfer(attempt, done); });
    } else {
      loop_.post([done, error, bytes = outcome.bytes] { done(error, bytes); });
    }
  }

  Loop loop_;
  std::unique_ptr<ByteStream> stream_;
  std::function<void()> on_input_;
  std::string outgoing_;
  std::optional<TransportError> failure_;
  bool at_end_ = false;
};

}  // namespace kubeloop::detail
