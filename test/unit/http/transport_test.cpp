
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>

#include "http/tcp.hpp"
#include "site.hpp"

namespace kubeloop::http_test {
namespace {

Task<> cancel_after_turns(int turns, TaskGroup& group) {
  for (int turn = 0; turn < turns; ++turn) co_await yield();
  group.cancel();
}

Task<> post_and_note(RoundTripper& transport, bool& finished) {
  co_await post_and_check(transport, patterned(100'000));
  finished = true;
}

TEST_CASE("a request and its response arrive unchanged, whatever the status", "[http]") {
  Rig rig(GENERATE(every_protocol()));
  rig.site->routes["/a%2Fb?x=1"] = [](const HttpRequest&) {
    HttpResponse response{.status = 302, .body = make_body("moved")};
    response.headers.add("Location", "/elsewhere");
    response.headers.add("Warning", "299 - \"one\"");
    response.headers.add("Warning", "299 - \"two\"");
    return response;
  };
  HttpRequest request{.method = HttpMethod::patch, .target = "/a%2Fb?x=1", .body = {'a', 0, 'b'}};
  request.headers.add("Impersonate-Group", "first");
  request.headers.add("Impersonate-Group", " second ");

  const Reply reply = rig.fetch(request);

  CHECK(reply.status == 302);
  CHECK(reply.body == "moved");
  CHECK(reply.headers.get_all("warning").size() == 2);
  REQUIRE(rig.site->requests.size() == 1);
  const HttpRequest& seen = rig.site->requests[0];
  CHECK(seen.method == HttpMethod::patch);
  CHECK(seen.body == request.body);
  CHECK(seen.headers.get("Host") == "127.0.0.1:" + rig.port());
  CHECK(seen.headers.get_all("Impersonate-Group") ==
        std::vector<std::string_view>{"first", "second"});
}

TEST_CASE("a request can be called off once its connection is ready", "[http]") {
  Rig rig(GENERATE(every_protocol()));
  const auto call_off = [&rig] { throw Error("after " + std::to_string(rig.dials()) + " dial"); };

  CHECK_THROWS_WITH(rig.fetch({.method = HttpMethod::post, .target = "/", .before_send = call_off}),
                    "after 1 dial");

  CHECK(rig.post("next").body == "next");
  CHECK(rig.site->requests.size() == 1);
}

TEST_CASE("the server's path prefix goes before every target, with one slash", "[http]") {
  Rig rig(GENERATE(every_protocol()));
  rig.options.server += GENERATE("/clusters/c1", "/clusters/c1/");
  rig.get("/api");
  CHECK(rig.site->requests.at(0).target == "/clusters/c1/api");
}

TEST_CASE("a target that could change the request line is refused unsent", "[http]") {
  Rig rig(Protocol::plain);
  const std::string target = GENERATE("", "api", "/a b", "/a\r\nX: y", "/a#b", "/caf\xc3\xa9");
  CHECK_THROWS_AS(rig.get(target), InvalidArgument);
  CHECK(rig.dials() == 0);
}

TEST_CASE("a caller's framing headers cannot change where a body ends", "[http]") {
  Rig rig(GENERATE(every_protocol()));
  HttpRequest request{.method = HttpMethod::post, .target = "/", .body = "whole body"};
  request.headers.add("Content-Length", "2");
  request.headers.add("Transfer-Encoding", "chunked");
  request.headers.add("Connection", "close");
  CHECK(rig.fetch(request).body == "whole body");
}

TEST_CASE("bodies far larger than any buffer travel both ways", "[http]") {
  Rig rig(GENERATE(every_protocol()));
  const std::string body = patterned(9 * mebibyte);
  CHECK((rig.post(body).body == body));
}

TEST_CASE("requests in a row share a connection, bodiless replies included", "[http]") {
  Rig rig(GENERATE(every_protocol()));
  rig.site->routes["/none"] = [](const HttpRequest&) {
    return HttpResponse{.status = 204, .body = make_body("")};
  };
  rig.site->routes["/text"] = [](const HttpRequest&) {
    return HttpResponse{.body = make_body("text")};
  };
  CHECK(rig.get("/none").status == 204);
  CHECK(rig.fetch({.method = HttpMethod::head, .target = "/text"}).body.empty());
  rig.open("/text");
  CHECK(rig.post("last").body == "last");
  CHECK(rig.dials() == 1);
}

TEST_CASE("overlapping requests each get their own response", "[http]") {
  Rig rig(GENERATE(every_protocol()));
  std::vector<Task<>> posts;
  posts.reserve(30);
  for (std::size_t i = 0; i < 30; ++i) {
    posts.push_back(post_and_check(rig.transport(), patterned(i * 3001)));
  }
  rig.sockets.run(run_all(std::move(posts)));
  CHECK(rig.site->requests.size() == 30);
}

TEST_CASE("a streamed body arrives piece by piece, and may outlive its transport", "[http]") {
  Rig rig(GENERATE(every_protocol()));
  const HttpResponse watch = rig.open("/watch");
  rig.site->feed("one");
  CHECK(rig.read(watch) == "one");
  rig.drop_transport();
  rig.site->feed("two");
  CHECK(rig.read(watch) == "two");
  rig.site->feed("");
  CHECK(rig.read(watch).empty());
  CHECK(rig.read(watch).empty());
}

TEST_CASE("a body that nobody reads holds its server back, and nobody else", "[http]") {
  Rig rig(GENERATE(every_protocol()));
  const HttpResponse unread = rig.open("/endless");
  std::size_t produced = 0;
  do {
    produced = rig.site->endless_bytes;
    for (int i = 0; i < 10; ++i) REQUIRE(rig.post("through").body == "through");
    // The kernel's socket buffers account for most of this.
    REQUIRE(produced < 64 * mebibyte);
  } while (produced != rig.site->endless_bytes);

  std::size_t taken = 0;
  while (taken < produced + (4 * mebibyte)) {
    const std::size_t size = rig.read(unread).size();
    if (size == 0 || size > 2 * mebibyte) FAIL("a piece of " << size << " bytes");
    taken += size;
  }
}

TEST_CASE("dropping a body or cancelling a request releases the server", "[http]") {
  Rig rig(GENERATE(every_protocol()));
  const std::string target = GENERATE("/hang", "/watch", "/endless");
  if (target == "/endless") {
    const HttpResponse dropped = rig.open(target);
    CHECK(rig.site->in_progress == 1);
  } else {
    const auto cancelled = rig.sockets.spawn(fetch_and_drop(rig.transport(), target));
    rig.sockets.run_until([&] { return rig.site->in_progress == 1; });
  }
  rig.sockets.run_until([&] { return rig.site->in_progress == 0; });
  CHECK(rig.post("next").body == "next");
}

TEST_CASE("a request can be cancelled at any moment, and leaves nothing behind", "[http]") {
  Rig rig(GENERATE(every_protocol()));
  rig.options.proxy_url = rig.proxy.url();
  if (rig.options.server.starts_with("http:")) rig.options.proxy_url.clear();
  bool finished = false;
  for (int turns = 0; !finished; turns += 1 + (turns / 40)) {
    rig.sockets.run(with_task_group([&](TaskGroup& group) {
      group.spawn(post_and_note(rig.transport(), finished));
      return cancel_after_turns(turns, group);
    }));
    REQUIRE(rig.post("next").body == "next");
    rig.drop_transport();
    rig.sockets.run_until([&] { return rig.proxy.open_connections() == 0; });
  }
}

TEST_CASE("a body that is cut short is an error, not an end", "[http]") {
  Rig rig(GENERATE(every_protocol()));
  const TransportError error = failure_of([&] { rig.get("/broken"); });
  CHECK(error.cause() == Cause::interrupted);
  CHECK_THAT(error.what(), mentions("127.0.0.1:" + rig.port()));
}

TEST_CASE("a POST after the server has restarted goes over a new connection", "[http]") {
  Rig rig(GENERATE(every_protocol()));
  rig.get();
  rig.restart_server();
  CHECK(rig.post("after").body == "after");
  CHECK(rig.site->requests.size() == 2);
}

TEST_CASE("when a reused connection dies under it, a GET is resent and a POST is not", "[http]") {
  Rig rig(GENERATE(secure_protocols()));
  rig.options.proxy_url = rig.proxy.url();
  rig.get();
  rig.proxy.cut_when_used();
  CHECK(rig.get().status == 200);
  CHECK(rig.dials() == 2);

  rig.proxy.cut_when_used();
  CHECK(failure_of([&] { rig.post("once"); }).cause() == Cause::interrupted);
  CHECK(rig.dials() == 2);
}

TEST_CASE("a connection that has been idle for too long is closed, not used", "[http]") {
  Rig rig(GENERATE(secure_protocols()), {}, Clock::held);
  rig.options.proxy_url = rig.proxy.url();
  rig.options.idle_timeout = 10s;
  rig.get();
  rig.sockets.advance(11s);
  rig.get();
  CHECK(rig.dials() == 2);
  rig.sockets.run_until([&] { return rig.proxy.open_connections() == 1; });
}

TEST_CASE("a refused connection names the server, and no header", "[http]") {
  Rig rig(GENERATE(every_protocol()));
  rig.stop_server();
  HttpRequest request{.target = "/"};
  request.headers.add("Authorization", "Bearer s3cret");
  const TransportError error = failure_of([&] { rig.fetch(request); });
  CHECK(error.cause() == Cause::unreachable);
  CHECK_THAT(error.what(), mentions("cannot connect to 127.0.0.1:" + rig.port()));
  CHECK_THAT(error.what(), mentions("refused"));
  CHECK_THAT(error.what() + rig.log.text(), !mentions("s3cret"));

  rig.restart_server();
  CHECK(rig.get().status == 200);
}

TEST_CASE("a server that accepts and then says nothing meets the handshake's limit", "[http]") {
  Rig rig(Protocol::http1);
  const detail::TcpListener mute(rig.sockets.loop(), {.host = "127.0.0.1"});
  rig.options.server = "https://" + mute.endpoint().text();
  rig.options.handshake_timeout = 20ms;
  const TransportError error = failure_of([&] { rig.get(); });
  CHECK(error.cause() == Cause::unreachable);
  CHECK_THAT(error.what(), mentions("TLS handshake") && mentions("timed out"));
}

TEST_CASE("a bad server URL is refused, and a password in it is not repeated", "[http]") {
  const test::SocketLoop sockets;
  const std::string url = GENERATE(
      "", "cluster.example:6443", "ftp://cluster.example", "https://", "https://a b",
      "https://cluster.example:70000", "https://cluster.example:0",
      "https://cluster.example:4294967739", "https://cluster.example:443x", "https://fd00::1",
      "https://a%0d%0ab", "https://me:s3cret@cluster.example", "https://me:s3cret@a b");
  CAPTURE(url);
  CHECK_THROWS_WITH(make_transport(sockets.loop(), {.server = url}),
                    mentions("the server URL") && !mentions("s3cret"));
}

TEST_CASE("a server's URL gives its endpoint and its Host header", "[http]") {
  const auto ipv6 = detail::parse_server_url("https://[fd00::1]:443");
  CHECK(ipv6.endpoint.host == "fd00::1");
  CHECK(ipv6.authority == "[fd00::1]:443");
  const auto bare = detail::parse_server_url("HTTPS://cluster.example/a%20b/");
  CHECK(bare.endpoint.text() == "cluster.example:443");
  CHECK(bare.authority == "cluster.example");
  CHECK(bare.path_prefix == "/a%20b");
  CHECK(detail::parse_server_url("http://my_host").endpoint.port == 80);
}

Task<> open_into(RoundTripper& transport, std::string target, HttpResponse& response) {
  response = co_await transport.round_trip({.target = std::move(target)});
}

Task<> watch_for_ever(std::shared_ptr<Transport> transport) {
  co_await fetch_from(*transport, {.target = "/watch"});
}

/// Runs a client's own io_context and the rig's in turns.
void run_both(Rig& rig, boost::asio::io_context& context, const std::function<bool()>& condition) {
  context.restart();
  rig.sockets.run_until([&] {
    context.poll();
    return condition();
  });
}

TEST_CASE("an io_context runs out of work once no request or body is outstanding", "[http]") {
  Rig rig(GENERATE(every_protocol()));
  boost::asio::io_context context;
  const auto transport = make_transport(Loop(context.get_executor()), rig.options);
  const auto out_of_work = [&] { return context.stopped(); };

  boost::asio::co_spawn(context, post_and_check(*transport, "body"), boost::asio::detached);
  run_both(rig, context, out_of_work);

  HttpResponse watch;
  boost::asio::co_spawn(context, open_into(*transport, "/watch", watch), boost::asio::detached);
  run_both(rig, context, [&] { return watch.body != nullptr; });
  watch = {};
  run_both(rig, context, out_of_work);
  CHECK(rig.dials() == 1);
}

TEST_CASE("destroying an io_context in the middle of a watch closes its connection", "[http]") {
  Rig rig(GENERATE(every_protocol()));
  {
    boost::asio::io_context context;
    boost::asio::co_spawn(context,
                          watch_for_ever(make_transport(Loop(context.get_executor()), rig.options)),
                          boost::asio::detached);
    run_both(rig, context, [&] { return rig.site->in_progress == 1; });
    rig.sockets.run_ready();
    context.poll();
  }
  rig.sockets.run_until([&] { return rig.site->in_progress == 0; });
  CHECK(rig.site->requests.size() == 1);
}

}  // namespace
}  // namespace kubeloop::http_test
