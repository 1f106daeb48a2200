#include "raw_client.hpp"
#include "site.hpp"

namespace kubeloop::http_test {
namespace {

TEST_CASE("the server refuses a bad request with the status that fits", "[http]") {
  Rig rig(Protocol::plain);
  rig.server_options.max_header_bytes = 1000;
  rig.server_options.max_body_bytes = 10;
  rig.restart_server();
  const std::string post = "POST / HTTP/1.1\r\n";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"nonsense\r\n\r\n", "400"},
      {"GET http://elsewhere/ HTTP/1.1\r\n\r\n", "400"},
      {post + "Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n", "400"},
      {post + "Transfer-Encoding: gzip\r\n\r\n", "501"},
      {"BREW / HTTP/1.1\r\n\r\n", "501"},
      {"GET / HTTP/1.1\r\nA: " + std::string(1000, 'a'), "431"},
      {"GET /" + std::string(2000, 'a'), "431"},
      {post + "Content-Length: 900000000000\r\n\r\n", "413"},
      {post + "Transfer-Encoding: chunked\r\n\r\n8\r\n12345678\r\n8\r\n12345678\r\n", "413"},
  };
  for (const auto& [request, status] : cases) {
    CAPTURE(request.substr(0, 80));
    const auto stream = connect_raw(rig, request);
    CHECK_THAT(read_raw(rig, *stream, "\n"), mentions("HTTP/1.1 " + status));
  }
  CHECK(rig.site->requests.empty());
  CHECK(rig.post("0123456789").status == 200);
  CHECK(rig.post(std::string(8 * mebibyte, 'x')).status == 413);
}

TEST_CASE("pipelined, chunked and HTTP/1.0 requests are answered in order", "[http]") {
  Rig rig(Protocol::plain);
  const auto stream = connect_raw(
      rig,
      "POST / HTTP/1.1\r\nContent-Length: 3\r\n\r\none"
      "POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n1\r\nt\r\n2\r\nwo\r\n0\r\n\r\n"
      "GET /watch HTTP/1.0\r\n\r\n");
  rig.sockets.run_until([&] { return rig.site->in_progress == 1; });
  rig.site->feed("three");
  rig.site->feed("");
  CHECK(read_raw(rig, *stream) ==
        "HTTP/1.1 200 \r\nContent-Length: 3\r\n\r\none"
        "HTTP/1.1 200 \r\nContent-Length: 3\r\n\r\ntwo"
        "HTTP/1.1 200 \r\nConnection: close\r\n\r\nthree");
}

TEST_CASE("a client that expects 100 Continue gets it", "[http]") {
  Rig rig(Protocol::plain);
  const auto stream =
      connect_raw(rig, "PUT / HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 4\r\n\r\n");
  CHECK(read_raw(rig, *stream, "\r\n\r\n") == "HTTP/1.1 100 Continue\r\n\r\n");
  rig.sockets.run(stream->write("body"));
  CHECK_THAT(read_raw(rig, *stream, "body"), mentions("HTTP/1.1 200"));
}

TEST_CASE("a handler's exception is logged, and the client hears only 500", "[http]") {
  Rig rig(Protocol::plain);
  rig.site->routes["/?token=s3cret"] = [](const HttpRequest&) -> HttpResponse {
    throw std::runtime_error("the database is down");
  };
  const Reply reply = rig.get("/?token=s3cret");
  CHECK(reply.status == 500);
  CHECK_THAT(reply.body, !mentions("database"));
  CHECK_THAT(rig.log.text(LogLevel::error), mentions("database") && !mentions("s3cret"));
  CHECK(rig.get().status == 200);
}

TEST_CASE("a client that is idle or slow is cut off, and a quiet stream is not", "[http]") {
  Rig rig(Protocol::plain, {}, Clock::held);
  const auto watch = connect_raw(rig, "GET /watch HTTP/1.1\r\n\r\n");
  const auto unread = connect_raw(rig, "GET /endless HTTP/1.1\r\n\r\n");
  rig.sockets.run_until([&] { return rig.site->requests.size() == 2; });

  const auto idle = connect_raw(rig, "");
  const auto slow = connect_raw(rig, "POST / HTTP/1.1\r\nContent-Length: 5\r\n\r\nab");
  // Connections are accepted in order, so the time of those two now runs.
  rig.get();
  rig.sockets.run_until([&] {
    rig.sockets.advance(rig.server_options.idle_timeout);
    return rig.site->in_progress == 1;
  });
  CHECK(read_raw(rig, *idle).empty());
  CHECK(read_raw(rig, *slow).empty());
  rig.site->feed("event");
  CHECK_THAT(read_raw(rig, *watch, "event\r\n"), mentions("5\r\nevent"));
}

TEST_CASE("a client past the limit on connections waits until another has left", "[http]") {
  Rig rig(Protocol::plain);
  rig.server_options.max_connections = 1;
  rig.restart_server();
  HttpResponse first = rig.open("/watch");
  const auto second = connect_raw(rig, "POST / HTTP/1.1\r\nContent-Length: 2\r\n\r\nhi");
  rig.sockets.run_ready();
  CHECK(rig.site->requests.size() == 1);
  first = {};
  CHECK_THAT(read_raw(rig, *second, "hi"), mentions("HTTP/1.1 200"));
}

TEST_CASE("a cancelled server ends its streams and closes its port", "[http]") {
  test::SocketLoop sockets;
  const auto site = std::make_shared<Site>();
  HttpServer server(sockets.loop(), site);
  auto serving = sockets.spawn(server.run());
  const auto transport = make_transport(sockets.loop(), {.server = server.url()});
  const HttpResponse watch = sockets.run(transport->round_trip({.target = "/watch"}));

  serving.stop();
  CHECK(site->in_progress == 0);
  CHECK_THROWS_AS(sockets.run(watch.body->read()), TransportError);
  CHECK(failure_of([&] { sockets.run(fetch_and_drop(*transport, "/")); }).cause() ==
        Cause::unreachable);
}

TEST_CASE("a server's certificate can be replaced while it runs", "[http]") {
  Rig rig(Protocol::http1);
  CHECK_THROWS_AS(rig.http1->set_identity({"bad", "bad"}), InvalidArgument);
  CHECK(rig.get().status == 200);

  const test::CertificateAuthority next("next");
  rig.http1->set_identity(next.server());
  rig.transport().set_ca(next.pem());
  CHECK(rig.get().status == 200);
}

TEST_CASE("a server's task goes on serving when the server is destroyed", "[http]") {
  Rig rig(Protocol::plain);
  rig.http1.reset();
  CHECK(rig.get().status == 200);
}

TEST_CASE("a server that cannot listen says where and why", "[http]") {
  const Rig rig(Protocol::plain);
  const auto make = [&](HttpServerOptions options) {
    const HttpServer server(rig.sockets.loop(), rig.site, std::move(options));
  };
  CHECK_THROWS_WITH(make({.port = rig.server_options.port}),
                    mentions(rig.port()) && mentions("in use"));
  CHECK_THROWS_WITH(make({.address = "localhost"}), mentions("not an IP address"));
  CHECK_THROWS_AS(make({.client_ca_pem = rig.ca.pem()}), InvalidArgument);
}

}  // namespace
}  // namespace kubeloop::http_test
