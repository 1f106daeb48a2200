#include <array>

#include "http/connection.hpp"
#include "http/http1_wire.hpp"

namespace kubeloop::detail {
namespace {

class Http1Connection final : public Connection,
                              public std::enable_shared_from_this<Http1Connection> {
 public:
  Http1Connection(Loop loop, std::unique_ptr<ByteStream> stream, std::string peer)
      : loop_(std::move(loop)),
        wire_(std::move(stream)),
        peer_(std::move(peer)),
        idle_since_(loop_.now()) {}

  bool ready() override {
    if (closed_ || !idle_since_) return false;
    if (!peer_is_quiet()) close();
    return !closed_;
  }

  [[nodiscard]] bool closed() const override { return closed_; }
  [[nodiscard]] std::optional<TimePoint> idle_since() const override { return idle_since_; }
  Task<HttpResponse> round_trip(std::shared_ptr<const HttpRequest> request) override;

  void retire() override {
    retired_ = true;
    if (idle_since_) close();
  }

  void abort(const std::string& reason) override {
    abort_reason_ = reason;
    close();
  }

 private:
  class Exchange;

  /// Between exchanges, anything from the server means that it is closing the connection.
  bool peer_is_quiet() {
    std::array<char, 1> byte{};
    try {
      return wire_.stream().read_some(byte).blocked_until.has_value();
    } catch (const TransportError&) {
      return false;
    }
  }

  void close() {
    closed_ = true;
    wire_.stream().close();
  }

  void finish_exchange(bool reusable) {
    reused_ = true;
    idle_since_ = loop_.now();
    if (!reusable || retired_ || wire_.unclaimed() > 0) close();
  }

  [[nodiscard]] std::string reason_for(const TransportError& error) const {
    return abort_reason_.value_or(error.what());
  }

  Loop loop_;
  Http1Wire wire_;
  std::string peer_;
  std::optional<TimePoint> idle_since_;
  std::optional<std::string> abort_reason_;
  bool reused_ = false;
  bool retired_ = false;
  bool closed_ = false;
};

/// One request and its response. It holds the connection until the response has been parsed to its
/// end, and closes it if it is destroyed sooner.
class Http1Connection::Exchange final : public BodyReader {
 public:
  explicit Exchange(std::shared_ptr<Http1Connection> connection)
      : connection_(std::move(connection)) {
    connection_->idle_since_.reset();
  }
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;
  ~Exchange() override {
    if (connection_) connection_->close();
  }

  Task<Http1Head> start(const HttpRequest& request) {
    try {
      const bool sent = co_await send(request);
      Http1Head head = co_await read_final_head(request.method == HttpMethod::head);
      reusable_ = sent && head.keep_alive;
      let_go_if_done();
      co_return head;
    } catch (const TransportError& error) {
      const std::string message =
          "no response from " + connection_->peer_ + ": " + connection_->reason_for(error);
      const bool stale = error.cause() == TransportError::Cause::interrupted &&
                         connection_->reused_ && !connection_->abort_reason_ && !parser_->started();
      if (stale) throw Unanswered(Unanswered::Fate::unknown, message);
      throw TransportError(error.cause(), message);
    }
  }

  Task<std::string_view> read() override {
    try {
      while (parser_->body().empty() && !parser_->done()) {
        co_await connection_->wire_.read_more(*parser_);
      }
    } catch (const TransportError& error) {
      throw TransportError(error.cause(), "the response from " + connection_->peer_ +
                                              " was cut short: " + connection_->reason_for(error));
    }
    let_go_if_done();
    piece_.clear();
    piece_.swap(parser_->body());
    co_return piece_;
  }

 private:
  /// False if the server stopped listening. It may have said why, as with a 413.
  Task<bool> send(const HttpRequest& request) {
    Headers headers = request.headers;
    if (!request.body.empty() || expects_body(request.method)) {
      headers.set("Content-Length", std::to_string(request.body.size()));
    }
    std::string bytes = format_http1_head(
        std::string(to_string(request.method)) + " " + request.target + " HTTP/1.1", headers);
    // A small request leaves in one piece.
    const std::string_view body = request.body;
    const std::string_view front = body.substr(0, std::size_t{16} << 10U);
    bytes += front;
    try {
      co_await connection_->wire_.stream().write(bytes);
      co_await connection_->wire_.stream().write(body.substr(front.size()));
    } catch (const TransportError&) {
      co_return false;
    }
    co_return true;
  }

  Task<Http1Head> read_final_head(bool bodiless) {
    constexpr int max_interim_responses = 16;
    for (int count = 0; count <= max_interim_responses; ++count) {
      parser_ = Http1Parser::for_response(bodiless);
      co_await connection_->wire_.read_head(*parser_);
      Http1Head head = parser_->head();
      if (head.status >= 200) co_return head;
      if (head.status == 101) {
        throw TransportError(TransportError::Cause::protocol, "it switched protocols unasked");
      }
    }
    throw TransportError(TransportError::Cause::protocol, "it sends only interim responses");
  }

  void let_go_if_done() {
    if (connection_ && parser_->done()) std::exchange(connection_, {})->finish_exchange(reusable_);
  }

  std::shared_ptr<Http1Connection> connection_;
  std::unique_ptr<Http1Parser> parser_;
  std::string piece_;
  bool reusable_ = false;
};

Task<HttpResponse> Http1Connection::round_trip(std::shared_ptr<const HttpRequest> request) {
  auto exchange = std::make_unique<Exchange>(shared_from_this());
  Http1Head head = co_await exchange->start(*request);
  co_return HttpResponse{
      .status = head.status, .headers = std::move(head.headers), .body = std::move(exchange)};
}

}  // namespace

std::shared_ptr<Connection> make_http1_connection(Loop loop, std::unique_ptr<ByteStream> stream,
                                                  std::string peer) {
  return std::make_shared<Http1Connection>(std::move(loop), std::move(stream), std::move(peer));
}

}  // namespace kubeloop::detail
