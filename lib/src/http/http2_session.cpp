#include "http/http2_session.hpp"

#include <nghttp2/nghttp2.h>

#include <array>
#include <charconv>
#include <vector>

#include "base/ascii.hpp"
#include "base/quote.hpp"
#include "http/connection.hpp"
#include "http/http1_wire.hpp"

namespace kubeloop::detail {
namespace {

std::string_view nghttp2_text(const std::uint8_t* data, std::size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

/// nghttp2 copies the text, with the name in lower case, and changes nothing in place.
nghttp2_nv nghttp2_field(std::string_view name, std::string_view value) {
  const auto bytes = [](std::string_view text) {
    return reinterpret_cast<std::uint8_t*>(const_cast<char*>(text.empty() ? "" : text.data()));
  };
  return {bytes(name), bytes(value), name.size(), value.size(), NGHTTP2_NV_FLAG_NONE};
}

template <class Number>
Number nghttp2_checked(Number result) {
  if (result >= 0) return result;
  throw TransportError(TransportError::Cause::protocol,
                       std::string("HTTP/2 failed: ") + nghttp2_strerror(static_cast<int>(result)));
}

Http2Stream::Failure http2_rule_broken(std::string reason) {
  return {.cause = TransportError::Cause::protocol, .reason = std::move(reason)};
}

}  // namespace

struct Http2Session::Callbacks {
  /// Adapts a function below to nghttp2, which no exception may cross.
  template <auto Function, class... Arguments>
  static int call(void* user, Arguments... arguments) noexcept {
    auto& self = *static_cast<Http2Session*>(user);
    try {
      Function(self, arguments...);
      return 0;
    } catch (...) {
      self.failure_ = std::current_exception();
      return NGHTTP2_ERR_CALLBACK_FAILURE;
    }
  }

  static void header(Http2Session& self, std::int32_t id, std::string_view name,
                     std::string_view value) {
    Http2Stream* stream = self.find(id);
    // Whatever follows the head is a trailer.
    if (stream == nullptr || stream->has_head) return;
    constexpr std::size_t cost_of_a_field = 32;
    stream->header_bytes += name.size() + value.size() + cost_of_a_field;
    if (stream->header_bytes > max_response_header_bytes) {
      self.end(id, http2_rule_broken(HeadersTooLarge(max_response_header_bytes).what()));
    } else if (name == ":status") {
      std::from_chars(value.data(), value.data() + value.size(), stream->status);
    } else {
      // nghttp2 lets through no field that Headers would refuse.
      stream->headers.add(name, value);
    }
  }

  static void data(Http2Session& self, std::int32_t id, std::string_view bytes) {
    nghttp2_checked(nghttp2_session_consume_connection(self.session_.get(), bytes.size()));
    if (Http2Stream* stream = self.find(id)) {
      stream->unread += bytes;
      stream->changed.notify_all();
    }
  }

  static void frame_received(Http2Session& self, const nghttp2_frame* frame) {
    if (frame->hd.type == NGHTTP2_SETTINGS) self.has_settings_ = true;
    if (frame->hd.type == NGHTTP2_GOAWAY) going_away(self, frame->goaway);
    Http2Stream* stream = self.find(frame->hd.stream_id);
    if (stream == nullptr) return;
    if (frame->hd.type == NGHTTP2_HEADERS && !stream->has_head) {
      stream->has_head = stream->status >= 200;
      if (!stream->has_head) stream->headers = {};
      stream->changed.notify_all();
    }
    const bool may_end = frame->hd.type == NGHTTP2_HEADERS || frame->hd.type == NGHTTP2_DATA;
    if (may_end && (frame->hd.flags & NGHTTP2_FLAG_END_STREAM) != 0) {
      self.end(stream->id, std::nullopt);
    }
  }

  static void going_away(Http2Session& self, const nghttp2_goaway& frame) {
    std::string reason = std::string("it is closing the connection (GOAWAY, ") +
                         nghttp2_http2_strerror(frame.error_code) + ")";
    if (frame.opaque_data_len > 0) {
      reason += ": " + quote(nghttp2_text(frame.opaque_data, frame.opaque_data_len));
    }
    while (!self.streams_.empty() && self.streams_.rbegin()->first > frame.last_stream_id) {
      self.end(self.streams_.rbegin()->first,
               Http2Stream::Failure{.reason = reason, .unprocessed = true});
    }
  }

  static void frame_sent(Http2Session& self, const nghttp2_frame* frame) {
    if (frame->hd.type == NGHTTP2_GOAWAY) {
      // Only nghttp2 sends one, when it has had enough of the server.
      const auto& goaway = frame->goaway;
      throw TransportError(TransportError::Cause::protocol,
                           std::string("what it sent is not valid HTTP/2 (") +
                               nghttp2_http2_strerror(goaway.error_code) + ")");
    }
    Http2Stream* stream = self.find(frame->hd.stream_id);
    if (stream != nullptr && frame->hd.type == NGHTTP2_HEADERS) stream->head_sent = true;
  }

  static void frame_not_sent(Http2Session& self, const nghttp2_frame* frame, int error) {
    if (frame->hd.type != NGHTTP2_HEADERS) return;
    self.end(frame->hd.stream_id,
             Http2Stream::Failure{
                 .reason = std::string("the request could not be sent: ") + nghttp2_strerror(error),
                 .unprocessed = error == NGHTTP2_ERR_START_STREAM_NOT_ALLOWED});
  }

  static void stream_closed(Http2Session& self, std::int32_t id, std::uint32_t code) {
    const auto found = self.streams_.find(id);
    if (found == self.streams_.end()) return;
    Http2Stream& stream = *found->second;
    stream.failure = {
        .cause = code == NGHTTP2_PROTOCOL_ERROR ? TransportError::Cause::protocol
                                                : TransportError::Cause::interrupted,
        .reason = std::string("the stream was reset (") + nghttp2_http2_strerror(code) + ")",
        .unprocessed = code == NGHTTP2_REFUSED_STREAM};
    stream.changed.notify_all();
    self.streams_.erase(found);
  }

  static ssize_t request_body(nghttp2_session* /*session*/, std::int32_t id, std::uint8_t* space,
                              std::size_t size, std::uint32_t* flags,
                              nghttp2_data_source* /*source*/, void* user) noexcept {
    Http2Stream* stream = static_cast<Http2Session*>(user)->find(id);
    if (stream == nullptr) return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    const std::string& body = stream->request->body;
    const auto copied = body.copy(reinterpret_cast<char*>(space), size, stream->body_bytes_sent);
    stream->body_bytes_sent += copied;
    if (stream->body_bytes_sent == body.size()) *flags |= NGHTTP2_DATA_FLAG_EOF;
    return static_cast<ssize_t>(copied);
  }

  static void install(nghttp2_session_callbacks* table) {
    using Bytes = const std::uint8_t*;
    using Frame = const nghttp2_frame*;
    nghttp2_session_callbacks_set_on_header_callback(
        table, [](nghttp2_session*, Frame frame, Bytes name, std::size_t name_size, Bytes value,
                  std::size_t value_size, std::uint8_t, void* user) {
          return call<header>(user, frame->hd.stream_id, nghttp2_text(name, name_size),
                              nghttp2_text(value, value_size));
        });
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(
        table, [](nghttp2_session*, std::uint8_t, std::int32_t id, Bytes bytes, std::size_t size,
                  void* user) { return call<data>(user, id, nghttp2_text(bytes, size)); });
    nghttp2_session_callbacks_set_on_frame_recv_callback(
        table, [](nghttp2_session*, Frame frame, void* user) {
          return call<frame_received>(user, frame);
        });
    nghttp2_session_callbacks_set_on_frame_send_callback(
        table,
        [](nghttp2_session*, Frame frame, void* user) { return call<frame_sent>(user, frame); });
    nghttp2_session_callbacks_set_on_frame_not_send_callback(
        table, [](nghttp2_session*, Frame frame, int error, void* user) {
          return call<frame_not_sent>(user, frame, error);
        });
    nghttp2_session_callbacks_set_on_stream_close_callback(
        table, [](nghttp2_session*, std::int32_t id, std::uint32_t code, void* user) {
          return call<stream_closed>(user, id, code);
        });
  }
};

Http2Session::Http2Session() : session_(nullptr, &nghttp2_session_del) {
  nghttp2_session_callbacks* table = nullptr;
  nghttp2_checked(nghttp2_session_callbacks_new(&table));
  const std::shared_ptr<nghttp2_session_callbacks> own_table(table, &nghttp2_session_callbacks_del);
  Callbacks::install(table);

  nghttp2_option* options = nullptr;
  nghttp2_checked(nghttp2_option_new(&options));
  const std::shared_ptr<nghttp2_option> own_options(options, &nghttp2_option_del);
  nghttp2_option_set_no_auto_window_update(options, 1);
  nghttp2_option_set_max_send_header_block_length(options, max_response_header_bytes);

  nghttp2_session* session = nullptr;
  nghttp2_checked(nghttp2_session_client_new2(&session, table, this, options));
  session_.reset(session);

  const std::array<nghttp2_settings_entry, 3> settings{{
      {NGHTTP2_SETTINGS_ENABLE_PUSH, 0},
      {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, http2_stream_window},
      {NGHTTP2_SETTINGS_MAX_HEADER_LIST_SIZE, max_response_header_bytes},
  }};
  nghttp2_checked(
      nghttp2_submit_settings(session, NGHTTP2_FLAG_NONE, settings.data(), settings.size()));
  constexpr std::int32_t connection_window = std::int32_t{64} << 20U;
  nghttp2_checked(
      nghttp2_session_set_local_window_size(session, NGHTTP2_FLAG_NONE, 0, connection_window));
}

Http2Session::~Http2Session() = default;

void Http2Session::receive(std::string_view bytes) {
  const auto result = nghttp2_session_mem_recv(
      session_.get(), reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
  if (failure_) std::rethrow_exception(failure_);
  nghttp2_checked(result);
}

void Http2Session::produce(std::string& output, std::size_t enough) {
  while (output.size() < enough) {
    const std::uint8_t* bytes = nullptr;
    const auto size = nghttp2_session_mem_send(session_.get(), &bytes);
    if (failure_) std::rethrow_exception(failure_);
    if (nghttp2_checked(size) == 0) return;
    output += nghttp2_text(bytes, static_cast<std::size_t>(size));
  }
}

std::shared_ptr<Http2Stream> Http2Session::start(std::shared_ptr<const HttpRequest> request) {
  std::vector<nghttp2_nv> fields{
      nghttp2_field(":method", to_string(request->method)), nghttp2_field(":scheme", "https"),
      nghttp2_field(":authority", request->headers.get("Host").value_or("")),
      nghttp2_field(":path", request->target)};
  for (const auto& [name, value] : request->headers) {
    if (equal_ignoring_case(name, "Host")) continue;
    fields.push_back(nghttp2_field(name, trim_header_value(value)));
  }
  const std::string length = std::to_string(request->body.size());
  if (!request->body.empty() || expects_body(request->method)) {
    fields.push_back(nghttp2_field("content-length", length));
  }

  const nghttp2_data_provider body{.source = {}, .read_callback = &Callbacks::request_body};
  auto stream = std::make_shared<Http2Stream>();
  stream->id =
      nghttp2_checked(nghttp2_submit_request(session_.get(), nullptr, fields.data(), fields.size(),
                                             request->body.empty() ? nullptr : &body, nullptr));
  stream->request = std::move(request);
  streams_.emplace(stream->id, stream);
  return stream;
}

void Http2Session::note_taken(const Http2Stream& stream, std::size_t bytes) {
  if (find(stream.id) == nullptr) return;
  nghttp2_checked(nghttp2_session_consume_stream(session_.get(), stream.id, bytes));
}

void Http2Session::abandon(const Http2Stream& stream) {
  end(stream.id, Http2Stream::Failure{.reason = "it was abandoned"});
}

void Http2Session::ping() { nghttp2_submit_ping(session_.get(), NGHTTP2_FLAG_NONE, nullptr); }

void Http2Session::fail_all(const Http2Stream::Failure& failure) {
  for (const auto& [id, stream] : std::exchange(streams_, {})) {
    Http2Stream::Failure own = failure;
    own.unprocessed = failure.connection_lost && !stream->head_sent;
    stream->failure = std::move(own);
    stream->changed.notify_all();
  }
}

bool Http2Session::accepts_requests() const {
  return nghttp2_session_check_request_allowed(session_.get()) != 0;
}

bool Http2Session::below_stream_limit() const {
  return streams_.size() < nghttp2_session_get_remote_settings(
                               session_.get(), NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS);
}

Http2Stream* Http2Session::find(std::int32_t id) const {
  const auto found = streams_.find(id);
  return found == streams_.end() ? nullptr : found->second.get();
}

void Http2Session::end(std::int32_t id, std::optional<Http2Stream::Failure> failure) {
  Http2Stream* stream = find(id);
  if (stream == nullptr) return;
  stream->complete = !failure;
  stream->failure = std::move(failure);
  stream->changed.notify_all();
  if (!stream->complete || stream->body_bytes_sent < stream->request->body.size()) {
    nghttp2_submit_rst_stream(session_.get(), NGHTTP2_FLAG_NONE, id, NGHTTP2_CANCEL);
  }
  streams_.erase(id);
}

}  // namespace kubeloop::detail
