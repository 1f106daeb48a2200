#pragma once

#include <cstdint>
#include <kubeloop/http/round_tripper.hpp>
#include <kubeloop/loop/signal.hpp>
#include <map>
#include <memory>
#include <optional>
#include <string>

struct nghttp2_session;

namespace kubeloop::detail {

/// The most that a server may send on one stream beyond what its reader has taken.
inline constexpr std::int32_t http2_stream_window = std::int32_t{2} << 20U;

/// One request, and as much of its response as has arrived.
struct Http2Stream {
  struct Failure {
    TransportError::Cause cause = TransportError::Cause::interrupted;
    std::string reason{};
    /// The server has not acted on the request.
    bool unprocessed = false;
    /// The connection died, through no choice of ours.
    bool connection_lost = false;
  };

  std::int32_t id = 0;
  std::shared_ptr<const HttpRequest> request;
  std::size_t body_bytes_sent = 0;
  bool head_sent = false;

  int status = 0;
  Headers headers;
  std::size_t header_bytes = 0;
  bool has_head = false;
  std::string unread;
  bool complete = false;
  std::optional<Failure> failure;
  Signal changed;
};

/// The client's side of HTTP/2, with no I/O: bytes in, bytes out.
///
/// The connection's credit returns as data arrives, and a stream's only as it is taken. So a stream
/// that nobody reads holds at most its window, and holds up no other.
class Http2Session {
 public:
  Http2Session();
  Http2Session(const Http2Session&) = delete;
  Http2Session& operator=(const Http2Session&) = delete;
  ~Http2Session();

  /// Both throw TransportError, with only the reason, when the session is beyond use.
  void receive(std::string_view bytes);
  /// Appends what is waiting to be sent, stopping once `output` has `enough` bytes.
  void produce(std::string& output, std::size_t enough);

  std::shared_ptr<Http2Stream> start(std::shared_ptr<const HttpRequest> request);
  void note_taken(const Http2Stream& stream, std::size_t bytes);
  /// Does nothing to a stream that has ended.
  void abandon(const Http2Stream& stream);
  void ping();
  void fail_all(const Http2Stream::Failure& failure);

  [[nodiscard]] bool has_settings() const { return has_settings_; }
  [[nodiscard]] std::size_t open_streams() const { return streams_.size(); }
  /// False for ever after a GOAWAY, or once the stream numbers have run out.
  [[nodiscard]] bool accepts_requests() const;
  [[nodiscard]] bool below_stream_limit() const;

 private:
  struct Callbacks;

  [[nodiscard]] Http2Stream* find(std::int32_t id) const;
  /// Forgets the stream, and tells the server if that is news to it.
  void end(std::int32_t id, std::optional<Http2Stream::Failure> failure);

  std::map<std::int32_t, std::shared_ptr<Http2Stream>> streams_;
  std::unique_ptr<nghttp2_session, void (*)(nghttp2_session*)> session_;
  std::exception_ptr failure_;
  bool has_settings_ = false;
};

}  // namespace kubeloop::detail
