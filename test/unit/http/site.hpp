// A small web site on loopback, and a transport to it.
#pragma once

#include <kubeloop/http/server.hpp>
#include <kubeloop/http/transport.hpp>
#include <kubeloop/loop/signal.hpp>
#include <map>

#include "support/catch.hpp"
#include "support/certificates.hpp"
#include "support/http2_server.hpp"
#include "support/proxy.hpp"
#include "support/recorded_log.hpp"
#include "support/socket_loop.hpp"

namespace kubeloop::http_test {

using namespace std::chrono_literals;
using Clock = test::SocketLoop::Clock;
using Cause = TransportError::Cause;

inline constexpr std::size_t mebibyte = std::size_t{1} << 20U;

/// Bytes in which a piece that is lost, doubled or moved shows.
inline std::string patterned(std::size_t size) {
  std::string bytes;
  for (int count = 0; bytes.size() < size; ++count) bytes += std::to_string(count) + " kubeloop ";
  bytes.resize(size);
  return bytes;
}

/// "/watch" streams what is fed to it, "/endless" streams as fast as it may, "/hang" never answers,
/// and "/broken" fails halfway. Any other path with no route echoes the request's body.
class Site final : public RoundTripper {
 public:
  std::map<std::string, std::function<HttpResponse(const HttpRequest&)>> routes;
  std::vector<HttpRequest> requests;
  /// Streamed bodies and hanging calls that exist now.
  int in_progress = 0;
  std::size_t endless_bytes = 0;

  /// An empty piece ends the watches.
  void feed(std::string piece) {
    pieces_.push_back(std::move(piece));
    fed_.notify_all();
  }

  Task<HttpResponse> round_trip(HttpRequest request) override {
    requests.push_back(request);
    const std::string& path = request.target;
    if (routes.contains(path)) co_return routes.at(path)(request);
    if (path == "/watch" || path == "/endless" || path == "/broken") {
      co_return HttpResponse{.body = std::make_unique<Stream>(*this, path)};
    }
    if (path == "/hang") {
      const Stream counted(*this, path);
      co_await sleep_for(forever);
    }
    co_return HttpResponse{.body = make_body(std::move(request.body))};
  }

 private:
  class Stream final : public BodyReader {
   public:
    Stream(Site& site, std::string path)
        : site_(site), path_(std::move(path)), next_(site.pieces_.size()) {
      ++site_.in_progress;
    }
    Stream(const Stream&) = delete;
    Stream& operator=(const Stream&) = delete;
    ~Stream() override { --site_.in_progress; }

    Task<std::string_view> read() override {
      if (path_ == "/endless") {
        piece_.resize(mebibyte / 16, 'x');
        site_.endless_bytes += piece_.size();
      } else if (path_ == "/broken") {
        if (!piece_.empty()) throw Error("the body broke");
        piece_ = "half";
      } else {
        while (next_ == site_.pieces_.size()) co_await site_.fed_.wait();
        piece_ = site_.pieces_[next_++];
      }
      co_return piece_;
    }

   private:
    Site& site_;
    std::string path_;
    std::string piece_;
    std::size_t next_;
  };

  std::vector<std::string> pieces_;
  Signal fed_;
};

enum class Protocol : std::uint8_t { plain, http1, http2 };

struct Reply {
  int status = 0;
  Headers headers{};
  std::string body{};
};

inline Task<Reply> fetch_from(RoundTripper& transport, HttpRequest request) {
  const HttpResponse response = co_await transport.round_trip(std::move(request));
  std::string body = co_await read_all(*response.body, 64 * mebibyte);
  co_return Reply{response.status, response.headers, std::move(body)};
}

inline Task<> post_and_check(RoundTripper& transport, std::string body) {
  const Reply reply =
      co_await fetch_from(transport, {.method = HttpMethod::post, .target = "/", .body = body});
  CHECK(reply.body == body);
}

inline Task<> fetch_and_drop(RoundTripper& transport, std::string target) {
  co_await fetch_from(transport, {.target = std::move(target)});
}

/// The TransportError that `action` throws.
template <class Action>
TransportError failure_of(const Action& action) {
  try {
    action();
  } catch (const TransportError& error) {
    return error;
  }
  throw std::logic_error("a TransportError was expected, and none came");
}

/// A Site that is served, a proxy that can stand before it, and a transport that is made from
/// `options` when it is first needed.
class Rig {
 public:
  explicit Rig(Protocol protocol, test::ProxyOptions proxy_options = {}, Clock clock = Clock::real)
      : sockets(clock), proxy(sockets.loop(), std::move(proxy_options)), protocol_(protocol) {
    if (protocol != Protocol::plain) server_options.identity = ca.server();
    server_options.logger = log.logger();
    restart_server();
    options.server = url("127.0.0.1");
    options.tls.ca_pem = ca.pem();
    options.logger = log.logger();
  }

  [[nodiscard]] std::string url(const std::string& host) const {
    return (protocol_ == Protocol::plain ? "http://" : "https://") + host + ":" + port();
  }
  [[nodiscard]] std::string port() const { return std::to_string(server_options.port); }

  void stop_server() {
    serving_.reset();
    http1.reset();
    http2.reset();
  }

  /// On the same port, with `server_options` as they are now.
  void restart_server() {
    stop_server();
    if (protocol_ == Protocol::http2) {
      http2 = std::make_unique<test::Http2Server>(sockets.loop(), site, server_options);
    } else {
      http1 = std::make_unique<HttpServer>(sockets.loop(), site, server_options);
    }
    server_options.port = http2 ? http2->port() : http1->port();
    serving_.emplace(sockets, http2 ? http2->run() : http1->run());
  }

  Transport& transport() {
    if (!transport_) transport_ = make_transport(sockets.loop(), options);
    return *transport_;
  }
  void drop_transport() { transport_.reset(); }

  HttpResponse open(const std::string& target) {
    return sockets.run(transport().round_trip({.target = target}));
  }
  Reply fetch(HttpRequest request) {
    return sockets.run(fetch_from(transport(), std::move(request)));
  }
  Reply get(const std::string& target = "/") { return fetch({.target = target}); }
  Reply post(const std::string& body) {
    return fetch({.method = HttpMethod::post, .target = "/", .body = body});
  }
  std::string read(const HttpResponse& response) {
    return std::string(sockets.run(response.body->read()));
  }

  /// How many connections the transports have made.
  [[nodiscard]] int dials() const {
    const std::string text = log.text();
    int count = 0;
    for (auto at = text.find("connected "); at != std::string::npos; ++count) {
      at = text.find("connected ", at + 1);
    }
    return count;
  }

  test::SocketLoop sockets;
  test::RecordedLog log;
  test::CertificateAuthority ca;
  std::shared_ptr<Site> site = std::make_shared<Site>();
  HttpServerOptions server_options;
  TransportOptions options;
  std::unique_ptr<HttpServer> http1;
  std::unique_ptr<test::Http2Server> http2;
  test::Proxy proxy;

 private:
  Protocol protocol_;
  test::SocketLoop::Background proxying_{sockets, proxy.run()};
  std::optional<test::SocketLoop::Background> serving_;
  std::shared_ptr<Transport> transport_;
};

inline auto every_protocol() {
  return Catch::Generators::values({Protocol::plain, Protocol::http1, Protocol::http2});
}

inline auto secure_protocols() {
  return Catch::Generators::values({Protocol::http1, Protocol::http2});
}

}  // namespace kubeloop::http_test
