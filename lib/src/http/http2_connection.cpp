#include <array>

#include "http/connection.hpp"
#include "http/http2_session.hpp"

namespace kubeloop::detail {
namespace {

/// Moves bytes between a session and a stream.
///
/// It runs on callbacks that do not own it, so it ends with its last owner. While a stream is open
/// it always reads; with none, it waits for nothing and catches up in `ready`.
class Http2Connection final : public Connection,
                              public std::enable_shared_from_this<Http2Connection> {
 public:
  Http2Connection(Loop loop, std::unique_ptr<ByteStream> stream, std::string peer, PingPolicy pings)
      : loop_(std::move(loop)),
        stream_(std::move(stream)),
        peer_(std::move(peer)),
        liveness_(pings, loop_.now()) {}

  Task<> exchange_settings() {
    session_.produce(output_, batch_bytes);
    co_await stream_->write(std::exchange(output_, {}));
    while (!session_.has_settings()) {
      deliver(co_await stream_->read(landing_));
      session_.produce(output_, batch_bytes);
    }
    pump();
  }

  bool ready() override {
    if (idle_since_) pump();
    return !closed() && !retired_ && session_.accepts_requests() && session_.below_stream_limit();
  }

  [[nodiscard]] bool closed() const override { return closed_because_.has_value(); }
  [[nodiscard]] std::optional<TimePoint> idle_since() const override { return idle_since_; }
  Task<HttpResponse> round_trip(std::shared_ptr<const HttpRequest> request) override;

  void retire() override {
    retired_ = true;
    flush();
  }

  void abort(const std::string& reason) override { close({.reason = reason}); }

 private:
  class Body;
  static constexpr std::size_t batch_bytes = std::size_t{64} << 10U;

  void pump() {
    drive([this] {
      receive();
      send();
    });
  }

  void flush() {
    drive([this] { send(); });
  }

  template <class Work>
  void drive(const Work& work) {
    if (closed()) return;
    try {
      work();
      arrange_wakeups();
    } catch (const TransportError& error) {
      const bool lost = error.cause() == TransportError::Cause::interrupted;
      close({.cause = error.cause(), .reason = error.what(), .connection_lost = lost});
    } catch (const std::exception& error) {
      close({.cause = TransportError::Cause::protocol, .reason = error.what()});
    }
  }

  void deliver(std::size_t bytes) {
    if (bytes == 0) {
      throw TransportError(TransportError::Cause::interrupted, "the peer closed the connection");
    }
    liveness_.heard(loop_.now());
    session_.receive({landing_.data(), bytes});
  }

  void receive() {
    // Readers then take what has come while the processor still has it at hand.
    constexpr int reads_per_turn = 4;
    for (int count = 0; count < reads_per_turn; ++count) {
      const Transfer transfer = stream_->read_some(landing_);
      reading_needs_ = transfer.blocked_until;
      if (reading_needs_) return;
      deliver(transfer.bytes);
      // One that was idle may have left its end behind those bytes, and waits for nothing.
      if (!idle_since_ && stream_->is_drained()) {
        reading_needs_ = Readiness::readable;
        return;
      }
    }
  }

  void send() {
    try {
      writing_needs_.reset();
      while (!writing_needs_) {
        session_.produce(output_, batch_bytes);
        if (output_.empty()) return;
        const Transfer transfer = stream_->write_some(output_);
        output_.erase(0, transfer.bytes);
        writing_needs_ = transfer.blocked_until;
      }
    } catch (const TransportError&) {
      // The server's last words may be an answer, or a GOAWAY that makes resending safe.
      receive();
      throw;
    }
  }

  void arrange_wakeups() {
    if (session_.open_streams() == 0) {
      rest();
      return;
    }
    idle_since_.reset();
    if (reading_needs_) {
      wake_when(*reading_needs_);
    } else if (!std::exchange(turn_posted_, true)) {
      // The turn ran out, and what TLS has already taken from the socket would wake nobody.
      loop_.post(pump_later(turn_posted_));
    }
    if (writing_needs_) wake_when(*writing_needs_);
    if (!alarm_) {
      alarm_ = loop_.call_at(liveness_.next_look(loop_.now()), [weak = weak_from_this()] {
        if (const auto self = weak.lock()) self->check_liveness();
      });
    }
  }

  void rest() {
    if (retired_ || !session_.accepts_requests()) {
      close({.reason = "it is closing the connection", .connection_lost = true});
    } else if (!idle_since_) {
      idle_since_ = loop_.now();
      alarm_.reset();
      stream_->end_waits();
    }
  }

  void wake_when(Readiness readiness) {
    bool& waiting = readiness == Readiness::readable ? awaiting_readable_ : awaiting_writable_;
    if (!std::exchange(waiting, true)) stream_->when_ready(readiness, pump_later(waiting));
  }

  /// `pending` is the member that says that this callback is on its way.
  std::function<void()> pump_later(bool& pending) {
    return [weak = weak_from_this(), &pending] {
      if (const auto self = weak.lock()) {
        pending = false;
        self->pump();
      }
    };
  }

  void check_liveness() {
    alarm_.reset();
    drive([this] {
      // On a loop that was held up, the answer may be waiting unread.
      receive();
      const Liveness::Step step = liveness_.step(loop_.now());
      if (step == Liveness::Step::give_up) {
        throw TransportError(TransportError::Cause::interrupted, "it stopped answering pings");
      }
      if (step == Liveness::Step::ping) session_.ping();
      send();
    });
  }

  void close(const Http2Stream::Failure& failure) {
    if (closed()) return;
    closed_because_ = failure.reason;
    alarm_.reset();
    stream_->close();
    session_.fail_all(failure);
  }

  Loop loop_;
  std::unique_ptr<ByteStream> stream_;
  std::string peer_;
  Http2Session session_;
  Liveness liveness_;
  std::optional<Alarm> alarm_;
  std::array<char, std::size_t{16} << 10U> landing_{};
  std::string output_;
  std::optional<Readiness> reading_needs_;
  std::optional<Readiness> writing_needs_;
  std::optional<TimePoint> idle_since_;
  std::optional<std::string> closed_because_;
  bool awaiting_readable_ = false;
  bool awaiting_writable_ = false;
  bool turn_posted_ = false;
  bool has_answered_ = false;
  bool retired_ = false;
};

/// Resets its stream if it is destroyed before the response's end.
class Http2Connection::Body final : public BodyReader {
 public:
  Body(std::shared_ptr<Http2Connection> connection, std::shared_ptr<Http2Stream> stream)
      : connection_(std::move(connection)), stream_(std::move(stream)) {}
  Body(const Body&) = delete;
  Body& operator=(const Body&) = delete;
  ~Body() override {
    connection_->drive([this] {
      connection_->session_.abandon(*stream_);
      connection_->send();
    });
  }

  Task<std::string_view> read() override {
    // A watch that is quiet after a burst should not keep the burst's memory.
    if (stream_->unread.empty() && piece_.capacity() > 2 * batch_bytes) {
      std::string().swap(piece_);
      stream_->unread.shrink_to_fit();
    }
    while (stream_->unread.empty() && !stream_->complete) {
      if (const auto& failure = stream_->failure) {
        throw TransportError(failure->cause, "the response from " + connection_->peer_ +
                                                 " was cut short: " + failure->reason);
      }
      co_await stream_->changed.wait();
    }
    piece_.clear();
    piece_.swap(stream_->unread);
    connection_->drive([this] {
      connection_->session_.note_taken(*stream_, piece_.size());
      connection_->send();
    });
    co_return piece_;
  }

 private:
  std::shared_ptr<Http2Connection> connection_;
  std::shared_ptr<Http2Stream> stream_;
  std::string piece_;
};

Task<HttpResponse> Http2Connection::round_trip(std::shared_ptr<const HttpRequest> request) {
  const auto unanswered = [this](const std::string& reason) {
    return "no response from " + peer_ + ": " + reason;
  };
  if (closed_because_)
    throw Unanswered(Unanswered::Fate::unprocessed, unanswered(*closed_because_));

  const bool reused = has_answered_;
  const auto stream = session_.start(std::move(request));
  auto body = std::make_unique<Body>(shared_from_this(), stream);
  flush();
  while (!stream->has_head) {
    if (const auto& failure = stream->failure) {
      const std::string message = unanswered(failure->reason);
      if (failure->unprocessed) throw Unanswered(Unanswered::Fate::unprocessed, message);
      if (failure->connection_lost && reused) throw Unanswered(Unanswered::Fate::unknown, message);
      throw TransportError(failure->cause, message);
    }
    co_await stream->changed.wait();
  }
  has_answered_ = true;
  co_return HttpResponse{
      .status = stream->status, .headers = std::move(stream->headers), .body = std::move(body)};
}

}  // namespace

Task<std::shared_ptr<Connection>> open_http2_connection(std::unique_ptr<ByteStream> stream,
                                                        std::string peer, PingPolicy pings) {
  const Loop loop = co_await this_loop();
  auto connection =
      std::make_shared<Http2Connection>(loop, std::move(stream), std::move(peer), pings);
  co_await connection->exchange_settings();
  co_return connection;
}

}  // namespace kubeloop::detail
