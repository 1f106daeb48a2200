#include "site.hpp"

namespace kubeloop::http_test {
namespace {

Task<> echo_messages(WebSocket& socket) {
  while (auto message = co_await socket.read()) co_await socket.write(std::move(*message));
}

Task<> say_and_leave(WebSocket& socket) { co_await socket.write("goodbye"); }

Task<> expect_messages(WebSocket& socket, std::vector<std::string> expected) {
  for (const std::string& message : expected) {
    const bool same = co_await socket.read() == message;
    CHECK(same);
  }
}

Task<> read_into(WebSocket& socket, std::vector<std::string>& messages) {
  while (auto message = co_await socket.read()) messages.push_back(std::move(*message));
}

void serve_socket(Rig& rig, const std::function<Task<>(WebSocket&)>& serve) {
  rig.site->routes["/socket"] = [serve](const HttpRequest& request) {
    return accept_web_socket(request.websocket_protocols.back(), serve);
  };
}

HttpResponse open_socket(Rig& rig) {
  HttpRequest request{.target = "/socket", .websocket_protocols = {"v5.test", "v4.test"}};
  request.headers.add("Authorization", "Bearer token");
  return rig.sockets.run(rig.transport().round_trip(request));
}

TEST_CASE("a WebSocket carries the request's headers, and messages of any bytes", "[http]") {
  using Kind = test::ProxyOptions::Kind;
  Rig rig(GENERATE(Protocol::plain, Protocol::http1), {.kind = GENERATE(Kind::http, Kind::socks5)});
  if (GENERATE(false, true)) rig.options.proxy_url = rig.proxy.url();
  serve_socket(rig, echo_messages);
  const HttpResponse response = open_socket(rig);
  REQUIRE(response.socket);
  WebSocket& socket = *response.socket;
  CHECK(response.status == 101);
  CHECK(socket.protocol() == "v4.test");
  CHECK(rig.site->requests.at(0).headers.get("Authorization") == "Bearer token");
  CHECK(rig.site->requests.at(0).headers.get_all("Host").size() == 1);

  const std::vector<std::string> messages{{'\0', '\xff'}, patterned(mebibyte), "", "last"};
  rig.sockets.run(run_all(expect_messages(socket, messages), socket.write(messages[0]),
                          socket.write(messages[1]), socket.write(messages[2]),
                          socket.write(messages[3])));
  rig.sockets.run(socket.close());
  rig.sockets.run(socket.close());
  CHECK_FALSE(rig.sockets.run(socket.read()));
  CHECK_THROWS_AS(rig.sockets.run(socket.write("late")), TransportError);
}

TEST_CASE("a refused WebSocket is an ordinary response", "[http]") {
  Rig rig(Protocol::http1);
  const std::string reason = patterned(5000);
  rig.site->routes["/socket"] = [&](const HttpRequest&) {
    return HttpResponse{.status = 403, .body = make_body(reason)};
  };
  const HttpResponse response = open_socket(rig);
  CHECK(response.status == 403);
  CHECK_FALSE(response.socket);
  CHECK(rig.read(response) == reason);
}

TEST_CASE("a subprotocol that was not offered is refused", "[http]") {
  Rig rig(Protocol::plain);
  rig.site->routes["/socket"] = [](const HttpRequest&) {
    return accept_web_socket("other", echo_messages);
  };
  CHECK(failure_of([&] { open_socket(rig); }).cause() == Cause::protocol);
  CHECK(rig.get("/socket").status == 500);
}

TEST_CASE("a request that cannot open a WebSocket is refused unsent", "[http]") {
  Rig rig(Protocol::plain);
  CHECK_THROWS_AS(rig.fetch({.target = "/", .websocket_protocols = {"a\r\nX: y"}}),
                  InvalidArgument);
  CHECK_THROWS_AS(rig.fetch({.target = "/", .body = "x", .websocket_protocols = {"a"}}),
                  InvalidArgument);
  CHECK(rig.site->requests.empty());
}

TEST_CASE("an orderly close ends the reads, and a cut connection fails them", "[http]") {
  Rig rig(Protocol::http1);
  serve_socket(rig, say_and_leave);
  const HttpResponse polite = open_socket(rig);
  CHECK(rig.sockets.run(polite.socket->read()) == "goodbye");
  CHECK_FALSE(rig.sockets.run(polite.socket->read()));

  serve_socket(rig, echo_messages);
  const HttpResponse cut = open_socket(rig);
  rig.stop_server();
  CHECK(failure_of([&] { rig.sockets.run(cut.socket->read()); }).cause() == Cause::interrupted);
  CHECK_THROWS_AS(rig.sockets.run(cut.socket->read()), TransportError);
}

TEST_CASE("a peer's last message can be read after a write to it has failed", "[http]") {
  Rig rig(GENERATE(Protocol::plain, Protocol::http1));
  serve_socket(rig, say_and_leave);
  const HttpResponse response = open_socket(rig);
  rig.sockets.run_ready();
  rig.stop_server();
  CHECK_THROWS_AS(rig.sockets.run(response.socket->write(patterned(8 * mebibyte))), TransportError);
  CHECK(rig.sockets.run(response.socket->read()) == "goodbye");
}

TEST_CASE("closing ends a read that waits, and so does cancelling it", "[http]") {
  Rig rig(Protocol::http1);
  rig.options.proxy_url = rig.proxy.url();
  serve_socket(rig, echo_messages);
  const HttpResponse response = open_socket(rig);
  std::vector<std::string> messages;
  auto reading = rig.sockets.spawn(read_into(*response.socket, messages));
  rig.sockets.run_ready();
  CHECK_THROWS_AS(rig.sockets.run(response.socket->read()), InvalidArgument);

  if (GENERATE(true, false)) {
    rig.sockets.run(response.socket->close());
  } else {
    reading.stop();
    CHECK_THROWS_AS(rig.sockets.run(response.socket->read()), TransportError);
  }
  rig.sockets.run_until([&] { return reading.done() && rig.proxy.open_connections() == 0; });
}

Task<> expect_loss(WebSocket& socket) {
  try {
    co_await socket.read();
    FAIL_CHECK("the read did not fail");
  } catch (const TransportError& error) {
    CHECK_THAT(error.what(), mentions("stopped answering pings"));
  }
}

TEST_CASE("pings keep a quiet WebSocket open, and find a dead one", "[http]") {
  Rig rig(Protocol::http1, {}, Clock::held);
  rig.options.proxy_url = rig.proxy.url();
  // Sooner than the server's own pings, which would be signs of life too.
  rig.options.ping_interval = 10s;
  rig.options.ping_timeout = 5s;
  serve_socket(rig, echo_messages);
  const HttpResponse response = open_socket(rig);
  const auto reading = rig.sockets.spawn(expect_messages(*response.socket, {"late"}));
  for (int pings = 0; pings < 2; ++pings) {
    const std::size_t before = rig.proxy.bytes_to_clients();
    rig.sockets.advance(rig.options.ping_interval);
    rig.sockets.run_until([&] { return rig.proxy.bytes_to_clients() > before; });
    rig.sockets.run_ready();
  }
  rig.sockets.run(response.socket->write("late"));
  rig.sockets.run_until([&] { return reading.done(); });

  rig.proxy.go_silent();
  const auto losing = rig.sockets.spawn(expect_loss(*response.socket));
  rig.sockets.advance(20s);
  rig.sockets.run_until([&] { return losing.done(); });
}

TEST_CASE("a WebSocket message over 16 MiB is refused", "[http]") {
  Rig rig(Protocol::plain);
  serve_socket(rig,
               [](WebSocket& socket) { return socket.write(std::string(17 * mebibyte, 'x')); });
  const HttpResponse response = open_socket(rig);
  CHECK_THROWS_WITH(rig.sockets.run(response.socket->read()), mentions("limit"));
}

}  // namespace
}  // namespace kubeloop::http_test
