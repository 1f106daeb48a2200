#include "support/http2_server.hpp"

#include <nghttp2/nghttp2.h>
#include <openssl/ssl.h>

#include <kubeloop/loop/signal.hpp>
#include <kubeloop/loop/task_group.hpp>
#include <map>

#include "http/tcp.hpp"
#include "http/tls_stream.hpp"

namespace kubeloop::test {
namespace {

nghttp2_nv http2_field(std::string_view name, std::string_view value) {
  const auto bytes = [](std::string_view text) {
    return reinterpret_cast<std::uint8_t*>(const_cast<char*>(text.data()));
  };
  return {bytes(name), bytes(value), name.size(), value.size(), NGHTTP2_NV_FLAG_NONE};
}

int always_choose_http2(SSL* /*ssl*/, const unsigned char** chosen, unsigned char* size,
                        const unsigned char* /*offer*/, unsigned /*offer_size*/, void* /*user*/) {
  *chosen = reinterpret_cast<const unsigned char*>("h2");
  *size = 2;
  return SSL_TLSEXT_ERR_OK;
}

bool take_one(int& count) { return std::exchange(count, std::max(count - 1, 0)) > 0; }

}  // namespace

struct Http2Server::State {
  State(const Loop& loop, std::shared_ptr<RoundTripper> served, const HttpServerOptions& options)
      : handler(std::move(served)),
        listener(loop, {.host = options.address, .port = options.port}),
        tls(detail::TlsContext::for_server(options.identity, options.client_ca_pem)) {
    SSL_CTX_set_alpn_select_cb(tls.native(), always_choose_http2, nullptr);
  }

  Task<> accept_all(TaskGroup& group) {
    while (true) group.spawn(serve(co_await listener.accept()));
  }
  Task<> serve(std::unique_ptr<detail::ByteStream> plain);

  std::shared_ptr<RoundTripper> handler;
  detail::TcpListener listener;
  detail::TlsContext tls;
  Script script;
  int connections = 0;
  int pings = 0;
};

class Http2Server::Connection {
 public:
  Connection(State& server, detail::ByteStream& stream) : server_(server), stream_(stream) {
    nghttp2_session_callbacks* table = nullptr;
    nghttp2_session_callbacks_new(&table);
    nghttp2_session_callbacks_set_on_header_callback(table, on_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(table, on_data);
    nghttp2_session_callbacks_set_on_frame_recv_callback(table, on_frame);
    nghttp2_session_callbacks_set_on_stream_close_callback(table, on_close);
    nghttp2_session_server_new(&session_, table, this);
    nghttp2_session_callbacks_del(table);
    const nghttp2_settings_entry limit{NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS,
                                       server.script.max_streams};
    nghttp2_submit_settings(session_, NGHTTP2_FLAG_NONE, &limit, 1);
  }
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection() { nghttp2_session_del(session_); }

  Task<> run(TaskGroup& group) {
    group_ = &group;
    group.spawn(write_all());
    std::string space(std::size_t{16} << 10U, '\0');
    while (const std::size_t size = co_await stream_.read(space)) {
      const auto* bytes = reinterpret_cast<const std::uint8_t*>(space.data());
      if (nghttp2_session_mem_recv(session_, bytes, size) < 0) break;
      work_.notify_all();
    }
    group.cancel();
  }

 private:
  struct Exchange {
    HttpRequest request;
    TaskHandle task;
    std::string unsent;
    bool body_ended = false;
    Signal sent;
  };

  static Connection& from(void* user) { return *static_cast<Connection*>(user); }

  Exchange& exchange(std::int32_t id) {
    auto& slot = exchanges_[id];
    if (!slot) slot = std::make_shared<Exchange>();
    return *slot;
  }

  static int on_header(nghttp2_session* /*session*/, const nghttp2_frame* frame,
                       const std::uint8_t* name_bytes, std::size_t name_size,
                       const std::uint8_t* value_bytes, std::size_t value_size,
                       std::uint8_t /*flags*/, void* user) {
    const std::string_view name(reinterpret_cast<const char*>(name_bytes), name_size);
    const std::string_view value(reinterpret_cast<const char*>(value_bytes), value_size);
    HttpRequest& request = from(user).exchange(frame->hd.stream_id).request;
    if (name == ":path") request.target = value;
    if (name == ":authority") request.headers.add("host", value);
    if (!name.starts_with(':')) request.headers.add(name, value);
    using enum HttpMethod;
    for (const HttpMethod method : {get, post, put, patch, delete_, head, options}) {
      if (name == ":method" && value == to_string(method)) request.method = method;
    }
    return 0;
  }

  static int on_data(nghttp2_session* /*session*/, std::uint8_t /*flags*/, std::int32_t id,
                     const std::uint8_t* bytes, std::size_t size, void* user) {
    from(user).exchange(id).request.body.append(reinterpret_cast<const char*>(bytes), size);
    return 0;
  }

  static int on_frame(nghttp2_session* /*session*/, const nghttp2_frame* frame, void* user) {
    if (frame->hd.type == NGHTTP2_PING) ++from(user).server_.pings;
    const bool may_end = frame->hd.type == NGHTTP2_HEADERS || frame->hd.type == NGHTTP2_DATA;
    if (may_end && (frame->hd.flags & NGHTTP2_FLAG_END_STREAM) != 0) {
      from(user).dispatch(frame->hd.stream_id);
    }
    return 0;
  }

  static int on_close(nghttp2_session* /*session*/, std::int32_t id, std::uint32_t /*code*/,
                      void* user) {
    from(user).exchange(id).task.cancel();
    from(user).exchanges_.erase(id);
    return 0;
  }

  static ssize_t on_body_wanted(nghttp2_session* /*session*/, std::int32_t id, std::uint8_t* space,
                                std::size_t size, std::uint32_t* flags,
                                nghttp2_data_source* /*source*/, void* user) {
    Exchange& current = from(user).exchange(id);
    if (current.unsent.empty() && !current.body_ended) return NGHTTP2_ERR_DEFERRED;
    const std::size_t copied = current.unsent.copy(reinterpret_cast<char*>(space), size);
    current.unsent.erase(0, copied);
    if (current.body_ended) *flags |= NGHTTP2_DATA_FLAG_EOF;
    current.sent.notify_all();
    return static_cast<ssize_t>(copied);
  }

  void dispatch(std::int32_t id) {
    Script& script = server_.script;
    const auto go_away = [this](std::int32_t last) {
      nghttp2_submit_goaway(session_, NGHTTP2_FLAG_NONE, last, NGHTTP2_NO_ERROR, nullptr, 0);
    };
    if (take_one(script.refuse)) {
      nghttp2_submit_rst_stream(session_, NGHTTP2_FLAG_NONE, id, NGHTTP2_REFUSED_STREAM);
    } else if (take_one(script.go_away_before)) {
      go_away(std::max(id - 2, 0));
    } else if (take_one(script.garble)) {
      // A PING of the wrong length.
      output_ += std::string{0, 0, 1, NGHTTP2_PING, 0, 0, 0, 0, 0, 'x'};
    } else {
      if (take_one(script.go_away_after)) go_away(id);
      if (take_one(script.hint)) {
        const std::array fields{http2_field(":status", "103"), http2_field("link", "</hint>")};
        nghttp2_submit_headers(session_, 0, id, nullptr, fields.data(), fields.size(), nullptr);
      }
      exchange(id).task = group_->spawn(answer(id, exchanges_.at(id)));
    }
  }

  Task<> answer(std::int32_t id, std::shared_ptr<Exchange> current) {
    try {
      const bool head_only = current->request.method == HttpMethod::head;
      const HttpResponse response =
          co_await server_.handler->round_trip(std::move(current->request));
      const std::string status = std::to_string(response.status);
      std::vector fields{http2_field(":status", status)};
      for (const auto& [name, value] : response.headers) fields.push_back(http2_field(name, value));
      const nghttp2_data_provider body{.source = {}, .read_callback = on_body_wanted};
      nghttp2_submit_response(session_, id, fields.data(), fields.size(),
                              head_only ? nullptr : &body);
      work_.notify_all();
      while (!head_only && !current->body_ended) {
        current->unsent = co_await response.body->read();
        current->body_ended = current->unsent.empty();
        nghttp2_session_resume_data(session_, id);
        work_.notify_all();
        while (!current->unsent.empty()) co_await current->sent.wait();
      }
    } catch (const Error&) {
      nghttp2_submit_rst_stream(session_, NGHTTP2_FLAG_NONE, id, NGHTTP2_INTERNAL_ERROR);
      work_.notify_all();
    }
  }

  Task<> write_all() {
    while (true) {
      const std::uint8_t* bytes = nullptr;
      const ssize_t size = nghttp2_session_mem_send(session_, &bytes);
      if (size > 0) output_.append(reinterpret_cast<const char*>(bytes), static_cast<size_t>(size));
      if (output_.empty()) co_await work_.wait();
      if (!output_.empty()) co_await stream_.write(std::exchange(output_, {}));
    }
  }

  State& server_;
  detail::ByteStream& stream_;
  TaskGroup* group_ = nullptr;
  nghttp2_session* session_ = nullptr;
  std::map<std::int32_t, std::shared_ptr<Exchange>> exchanges_;
  std::string output_;
  Signal work_;
};

Task<> Http2Server::State::serve(std::unique_ptr<detail::ByteStream> plain) {
  ++connections;
  try {
    const auto stream = co_await accept_tls(std::move(plain), tls);
    Connection connection(*this, *stream);
    co_await with_task_group([&connection](TaskGroup& group) { return connection.run(group); });
  } catch (const TransportError&) {
    co_return;
  }
}

Http2Server::Http2Server(const Loop& loop, std::shared_ptr<RoundTripper> handler,
                         const HttpServerOptions& options)
    : state_(std::make_unique<State>(loop, std::move(handler), options)) {}

Http2Server::~Http2Server() = default;

std::uint16_t Http2Server::port() const { return state_->listener.endpoint().port; }

Task<> Http2Server::run() {
  return with_task_group([this](TaskGroup& group) { return state_->accept_all(group); });
}

Http2Server::Script& Http2Server::script() { return state_->script; }

int Http2Server::connections() const { return state_->connections; }

int Http2Server::pings() const { return state_->pings; }

}  // namespace kubeloop::test
