#include "http/liveness.hpp"
#include "site.hpp"

namespace kubeloop::http_test {
namespace {

Task<> open_and_keep(RoundTripper& transport, std::vector<HttpResponse>& watches) {
  HttpResponse watch = co_await transport.round_trip({.target = "/watch"});
  watches.push_back(std::move(watch));
}

std::vector<HttpResponse> open_watches_at_once(Rig& rig, std::size_t count) {
  std::vector<HttpResponse> watches;
  std::vector<Task<>> opening;
  while (opening.size() < count) opening.push_back(open_and_keep(rig.transport(), watches));
  rig.sockets.run(run_all(std::move(opening)));
  return watches;
}

Task<> count_if_unreachable(RoundTripper& transport, int& count) {
  try {
    co_await fetch_and_drop(transport, "/");
  } catch (const TransportError& error) {
    if (error.cause() == Cause::unreachable) ++count;
  }
}

TEST_CASE("watches that start together share one HTTP/2 connection", "[http]") {
  Rig rig(Protocol::http2);
  const auto watches = open_watches_at_once(rig, 100);
  rig.site->feed("event");
  for (const HttpResponse& watch : watches) CHECK(rig.read(watch) == "event");
  CHECK(rig.http2->connections() == 1);
}

TEST_CASE("past the server's stream limit, further connections are opened", "[http]") {
  Rig rig(Protocol::http2);
  rig.http2->script().max_streams = 3;
  auto watches = open_watches_at_once(rig, 8);
  CHECK(rig.site->requests.size() == 8);
  CHECK(rig.http2->connections() == 3);

  watches.clear();
  watches = open_watches_at_once(rig, 9);
  CHECK(rig.http2->connections() == 3);
}

TEST_CASE("when the request that dials is cancelled, one that waits takes over", "[http]") {
  Rig rig(Protocol::http2);
  rig.options.proxy_url = rig.proxy.url();
  auto first = rig.sockets.spawn(fetch_and_drop(rig.transport(), "/first"));
  const auto second = rig.sockets.spawn(fetch_and_drop(rig.transport(), "/second"));
  rig.sockets.run_until([&] { return rig.proxy.open_connections() == 1; });
  first.stop();
  rig.sockets.run_until([&] { return second.done(); });
  REQUIRE(rig.site->requests.size() == 1);
  CHECK(rig.site->requests[0].target == "/second");
}

TEST_CASE("a failed dial fails all who waited for it", "[http]") {
  Rig rig(Protocol::http2);
  rig.stop_server();
  int failures = 0;
  rig.sockets.run(run_all(count_if_unreachable(rig.transport(), failures),
                          count_if_unreachable(rig.transport(), failures),
                          count_if_unreachable(rig.transport(), failures)));
  CHECK(failures == 3);
}

TEST_CASE("a POST that the server refused or went away before is resent, and runs once", "[http]") {
  Rig rig(Protocol::http2);
  const bool refused = GENERATE(true, false);
  (refused ? rig.http2->script().refuse : rig.http2->script().go_away_before) = 2;
  const std::string body = patterned(200'000);
  CHECK((rig.post(body).body == body));
  CHECK(rig.site->requests.size() == 1);
  CHECK(rig.http2->connections() == (refused ? 1 : 3));
}

TEST_CASE("a server that refuses every stream is not asked for ever", "[http]") {
  Rig rig(Protocol::http2);
  rig.http2->script().refuse = 100;
  CHECK_THROWS_WITH(rig.get(), mentions("REFUSED_STREAM"));
  CHECK(rig.http2->script().refuse == 93);
}

TEST_CASE("after GOAWAY, open streams finish and new ones go elsewhere", "[http]") {
  Rig rig(Protocol::http2);
  rig.options.proxy_url = rig.proxy.url();
  rig.http2->script().go_away_after = 1;
  const HttpResponse watch = rig.open("/watch");
  CHECK(rig.post("new").body == "new");
  CHECK(rig.http2->connections() == 2);

  rig.site->feed("old");
  CHECK(rig.read(watch) == "old");
  rig.site->feed("");
  CHECK(rig.read(watch).empty());
  rig.sockets.run_until([&] { return rig.proxy.open_connections() == 1; });
}

TEST_CASE("a quiet watch on a live connection is pinged and kept", "[http]") {
  Rig rig(Protocol::http2);
  rig.options.ping_interval = 2ms;
  const HttpResponse watch = rig.open("/watch");
  rig.sockets.run_until([&] { return rig.http2->pings() >= 3; });
  rig.site->feed("event");
  CHECK(rig.read(watch) == "event");
}

TEST_CASE("a connection that goes silent without closing is noticed and replaced", "[http]") {
  Rig rig(Protocol::http2, {}, Clock::held);
  rig.options.proxy_url = rig.proxy.url();
  const HttpResponse watch = rig.open("/watch");
  rig.proxy.go_silent();
  rig.sockets.advance(1min);

  const TransportError error = failure_of([&] { rig.read(watch); });
  CHECK(error.cause() == Cause::interrupted);
  CHECK_THAT(error.what(), mentions("stopped answering pings"));
  CHECK(rig.post("again").body == "again");
}

TEST_CASE("by default a silent peer is pinged after 30 s and given up 15 s later", "[http]") {
  using Step = detail::Liveness::Step;
  const TransportOptions defaults;
  const TimePoint start;
  detail::Liveness peer({defaults.ping_interval, defaults.ping_timeout}, start);
  CHECK(peer.step(start + 29s) == Step::wait);
  CHECK(peer.step(start + 30s) == Step::ping);
  CHECK(peer.step(start + 44s) == Step::wait);

  SECTION("silence") { CHECK(peer.step(start + 45s) == Step::give_up); }
  SECTION("an answer, and then a loop that was held up") {
    peer.heard(start + 44s);
    CHECK(peer.step(start + 73s) == Step::wait);
    CHECK(peer.step(start + 1h) == Step::ping);
    CHECK(peer.next_look(start + 1h) == start + 1h + 15s);
  }
}

TEST_CASE("an interim HTTP/2 response is passed over, with its headers", "[http]") {
  Rig rig(Protocol::http2);
  rig.http2->script().hint = 1;
  const Reply reply = rig.post("final");
  CHECK(reply.status == 200);
  CHECK(reply.body == "final");
  CHECK_FALSE(reply.headers.get("link"));
}

TEST_CASE("a server that breaks the framing loses its connection", "[http]") {
  Rig rig(Protocol::http2);
  const HttpResponse watch = rig.open("/watch");
  rig.http2->script().garble = 1;
  CHECK(failure_of([&] { rig.get(); }).cause() == Cause::protocol);
  CHECK(failure_of([&] { rig.read(watch); }).cause() == Cause::protocol);
  CHECK(rig.get().status == 200);
}

TEST_CASE("an HTTP/2 body shorter than its Content-Length is an error", "[http]") {
  Rig rig(Protocol::http2);
  rig.site->routes["/"] = [](const HttpRequest&) {
    HttpResponse response{.body = make_body("short")};
    response.headers.add("content-length", "100");
    return response;
  };
  CHECK(failure_of([&] { rig.get(); }).cause() == Cause::protocol);
}

TEST_CASE("a connection closes when its transport and its last body are gone", "[http]") {
  Rig rig(GENERATE(secure_protocols()));
  rig.options.proxy_url = rig.proxy.url();
  HttpResponse watch = rig.open("/watch");
  rig.drop_transport();
  rig.sockets.run_ready();
  CHECK(rig.proxy.open_connections() == 1);
  watch = {};
  rig.sockets.run_until([&] { return rig.proxy.open_connections() == 0; });
}

}  // namespace
}  // namespace kubeloop::http_test
