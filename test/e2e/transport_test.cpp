#include <kubeloop/http/transport.hpp>
#include <kubeloop/object/json.hpp>

#include "support/catch.hpp"
#include "support/control_plane.hpp"
#include "support/proxy.hpp"
#include "support/recorded_log.hpp"
#include "support/socket_loop.hpp"

namespace kubeloop::transport_test {
namespace {

using namespace std::chrono_literals;
using Clock = test::SocketLoop::Clock;
using ProxyKind = test::ProxyOptions::Kind;

constexpr std::size_t reply_limit = std::size_t{64} << 20U;

/// A transport to the real server, through a proxy that counts its connections.
struct Way {
  explicit Way(HttpVersion version, ProxyKind kind = ProxyKind::http, Clock clock = Clock::real)
      : sockets(clock),
        proxy(sockets.loop(), {.kind = kind, .user = "jane", .password = "s3cret"}) {
    const auto login = plane.sign_client("jane", {"system:masters"});
    options = {.server = plane.server(),
               .tls = {.ca_pem = test::read_file(plane.ca_file()),
                       .identity = {test::read_file(login.certificate_file),
                                    test::read_file(login.key_file)}},
               .proxy_url = proxy.url("jane:s3cret"),
               .http_version = version,
               .logger = log.logger()};
  }

  HttpResponse send(HttpRequest request) {
    if (!transport) transport = make_transport(sockets.loop(), options);
    request.headers.set("Content-Type", "application/json");
    return sockets.run(transport->round_trip(std::move(request)));
  }

  std::string body_of(const HttpResponse& response) {
    return sockets.run(read_all(*response.body, reply_limit));
  }

  int create(const std::string& name, std::size_t size = 1) {
    const Json object{{"metadata", {{"name", name}}}, {"data", {{"text", std::string(size, 'x')}}}};
    const auto response =
        send({.method = HttpMethod::post, .target = config_maps, .body = write_json(object)});
    body_of(response);
    return response.status;
  }

  HttpResponse watch() { return send({.target = config_maps + "?watch=true"}); }

  /// Reads a watch up to the event that holds `name`, and gives the number of bytes.
  std::size_t read_until(const HttpResponse& response, const std::string& name) {
    std::string text;
    for (std::size_t from = 0; text.find('"' + name + '"', from) == std::string::npos;) {
      from = text.size() - std::min(text.size(), name.size() + 2);
      const std::string_view piece = sockets.run(response.body->read());
      if (piece.empty()) FAIL("the watch ended before " << name);
      text += piece;
    }
    return text.size();
  }

  test::ControlPlane& plane = test::shared_control_plane();
  std::string config_maps = "/api/v1/namespaces/" + plane.fresh_namespace() + "/configmaps";
  test::SocketLoop sockets;
  test::RecordedLog log;
  test::Proxy proxy;
  test::SocketLoop::Background proxying = sockets.spawn(proxy.run());
  TransportOptions options;
  std::shared_ptr<Transport> transport;
};

TEST_CASE("the API server is reached over either HTTP version and either proxy", "[transport]") {
  const HttpVersion version = GENERATE(HttpVersion::automatic, HttpVersion::http1);
  Way way(version, GENERATE(ProxyKind::http, ProxyKind::socks5));
  CHECK(way.create("one") == 201);
  CHECK(way.create("one") == 409);
  CHECK(way.proxy.requests().size() == 1);
  CHECK_THAT(way.log.text(), mentions(version == HttpVersion::http1 ? "HTTP/1.1" : "HTTP/2"));
}

TEST_CASE("a body over the API server's limit gets its 413", "[transport]") {
  Way way(GENERATE(HttpVersion::automatic, HttpVersion::http1));
  way.options.proxy_url.clear();
  CHECK(way.create("huge", 8'000'000) == 413);
  CHECK(way.create("small") == 201);
}

TEST_CASE("many watches share one HTTP/2 connection, and more of them a few", "[transport]") {
  Way way(HttpVersion::automatic);
  std::vector<HttpResponse> watches;
  while (watches.size() < 80) watches.push_back(way.watch());
  CHECK(way.proxy.requests().size() == 1);

  // The server allows 100 streams a connection, or 250 in some releases.
  while (watches.size() < 260) watches.push_back(way.watch());
  CHECK(way.proxy.requests().size() <= 3);
  REQUIRE(way.create("news") == 201);
  for (const HttpResponse& watch : watches) way.read_until(watch, "news");
}

TEST_CASE("a watch that nobody reads starves no request, and loses no event", "[transport]") {
  Way way(HttpVersion::automatic);
  const HttpResponse unread = way.watch();
  for (int i = 0; i < 8; ++i) REQUIRE(way.create("big-" + std::to_string(i), 900'000) == 201);
  REQUIRE(way.create("last") == 201);
  CHECK(way.read_until(unread, "last") > 7'200'000);
  CHECK(way.proxy.requests().size() == 1);
}

TEST_CASE("a large list comes gzipped, and is inflated", "[transport]") {
  Way way(GENERATE(HttpVersion::automatic, HttpVersion::http1));
  REQUIRE(way.create("big", 900'000) == 201);

  HttpRequest raw{.target = way.config_maps};
  raw.headers.add("Accept-Encoding", "gzip");
  const HttpResponse packed = way.send(raw);
  CHECK(packed.headers.get("Content-Encoding") == "gzip");
  CHECK(way.body_of(packed).size() < 100'000);

  const Json list = parse_json(way.body_of(way.send({.target = way.config_maps})));
  CHECK(list.at_pointer("/items/0/data/text").as_string().size() == 900'000);
}

TEST_CASE("the API server answers pings, and its silence is noticed", "[transport]") {
  Way way(HttpVersion::automatic, ProxyKind::http, Clock::held);
  const HttpResponse watch = way.watch();
  for (int pings = 0; pings < 3; ++pings) {
    const std::size_t before = way.proxy.bytes_to_clients();
    way.sockets.advance(way.options.ping_interval);
    way.sockets.run_until([&] { return way.proxy.bytes_to_clients() > before; });
    way.sockets.run_ready();
  }
  REQUIRE(way.create("alive") == 201);
  way.read_until(watch, "alive");

  way.proxy.go_silent();
  way.sockets.advance(1min);
  CHECK_THROWS_WITH(way.read_until(watch, "never"), mentions("stopped answering pings"));
  CHECK(way.create("again") == 201);
}

}  // namespace
}  // namespace kubeloop::transport_test
