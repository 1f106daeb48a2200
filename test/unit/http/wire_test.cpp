// The client against replies that no sound server would write, and against gzip.
#include "gzipped.hpp"
#include "http/gzip_body.hpp"
#include "http/http1_wire.hpp"
#include "http/tcp.hpp"
#include "site.hpp"

namespace kubeloop::http_test {
namespace {

/// Reads one request's head, writes `reply` in pieces of `step` bytes, and closes.
Task<> reply_verbatim(detail::TcpListener& listener, std::string reply, std::size_t step) {
  detail::Http1Wire wire(co_await listener.accept());
  co_await wire.read_head(*detail::Http1Parser::for_request(mebibyte));
  try {
    for (std::size_t at = 0; at < reply.size(); at += step) {
      co_await wire.stream().write(std::string_view(reply).substr(at, step));
      for (int turn = 0; turn < 3; ++turn) co_await yield();
    }
  } catch (const TransportError&) {
    co_return;
  }
}

Reply fetch_verbatim(const std::string& reply, std::size_t step = mebibyte, std::string body = "") {
  test::SocketLoop sockets;
  detail::TcpListener listener(sockets.loop(), {.host = "127.0.0.1"});
  const auto serving = sockets.spawn(reply_verbatim(listener, reply, step));
  const auto transport =
      make_transport(sockets.loop(), {.server = "http://" + listener.endpoint().text()});
  return sockets.run(
      fetch_from(*transport, {.method = HttpMethod::post, .target = "/", .body = std::move(body)}));
}

std::string gzip_reply(const std::string& packed) {
  return "HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\n\r\n" + packed;
}

TEST_CASE("every framing of a body gives the same bytes, however it is split", "[http]") {
  const std::string reply =
      GENERATE(as<std::string>(), "HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nhello",
               "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
               "2;note=x\r\nhe\r\n3\r\nllo\r\n0\r\nTrailer: x\r\n\r\n",
               "HTTP/1.0 200 OK\r\n\r\nhello",
               "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 \r\nContent-Length: 5\r\n\r\nhello",
               gzip_reply(gzipped("hello")), gzip_reply(gzipped("he") + gzipped("llo")));
  const std::size_t step = GENERATE(as<std::size_t>(), 1, 7, mebibyte);
  CAPTURE(reply, step);
  CHECK(fetch_verbatim(reply, step).body == "hello");
}

TEST_CASE("a header's name may have just the letters of a token", "[http]") {
  std::string accepted;
  for (int code = 0; code < 256; ++code) {
    const std::string name(1, static_cast<char>(code));
    try {
      Headers().add(name, "value");
      accepted += name;
    } catch (const InvalidArgument& error) {
      CHECK_THAT(error.what(), mentions("header name"));
    }
  }
  CHECK(accepted ==
        "!#$%&'*+-.0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ^_`abcdefghijklmnopqrstuvwxyz|~");
}

TEST_CASE("gzip with a name in its header is inflated, wherever it is cut", "[http]") {
  const std::string text = patterned(200'000);
  std::string named = gzipped(text);
  named[3] = 0x0c;  // An extra field and a name follow.
  named.insert(10, std::string("\x02\0abpods.json\0", 14));
  const std::size_t step = GENERATE(as<std::size_t>(), 13, 1000, mebibyte);
  CHECK((fetch_verbatim(gzip_reply(named + gzipped("") + named), step).body == text + text));
}

TEST_CASE("damaged gzip never passes for other text", "[http]") {
  test::SocketLoop sockets;
  const std::string text = patterned(2000);
  const std::string sound = gzipped(text);
  std::size_t refused = 0;
  for (std::size_t at = 0; at < sound.size(); ++at) {
    std::string changed = sound;
    changed[at] = static_cast<char>(changed[at] ^ (1 << at % 8));
    for (const std::string& damaged :
         {changed, sound.substr(0, at + 1 < sound.size() ? at + 1 : 1)}) {
      CAPTURE(at, damaged.size());
      const auto body = detail::make_gzip_body(make_body(damaged));
      try {
        const std::string inflated = sockets.run(read_all(*body, mebibyte));
        REQUIRE((damaged == changed && inflated == text));
      } catch (const TransportError&) {
        ++refused;
      }
    }
  }
  // A header's time and system are under no checksum.
  CHECK(refused > 2 * sound.size() - 20);
}

TEST_CASE("a reply that stops early is interrupted", "[http]") {
  const std::string reply =
      GENERATE(as<std::string>(), "", "HTTP/1.1 200 OK\r\nContent-Le",
               "HTTP/1.1 200 OK\r\nContent-Length: 900000000000\r\n\r\nhello",
               "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n5\r\nhello\r\n",
               gzip_reply(gzipped("hello").substr(0, 20)));
  CAPTURE(reply);
  CHECK(failure_of([&] { fetch_verbatim(reply); }).cause() == Cause::interrupted);
}

TEST_CASE("a reply that is not HTTP, or has no bounds, is a protocol error", "[http]") {
  const auto repeated = [](const std::string& text, std::size_t size) {
    std::string all;
    while (all.size() < size) all += text;
    return all;
  };
  const std::string ok = "HTTP/1.1 200 OK\r\n";
  const std::map<std::string, std::string> replies{
      {"another protocol", "SSH-2.0-OpenSSH\r\n\r\n"},
      {"two lengths", ok + "Content-Length: 1\r\nContent-Length: 2\r\n\r\nab"},
      {"a bad chunk", ok + "Transfer-Encoding: chunked\r\n\r\nxyz\r\n"},
      {"a control character", ok + "A: b\x01\r\n\r\n"},
      {"an unasked upgrade", "HTTP/1.1 101 Switching\r\n\r\n"},
      {"endless interim replies", repeated("HTTP/1.1 100 Continue\r\n\r\n", 1000)},
      {"one huge header", ok + "A: " + std::string(100'000, 'a') + "\r\n\r\n"},
      {"endless headers", ok + repeated("A: " + std::string(1000, 'a') + "\r\n", 2 * mebibyte)},
      {"an endless chunk header",
       ok + "Transfer-Encoding: chunked\r\n\r\n1;" + std::string(2 * mebibyte, 'a')},
      {"corrupt gzip", gzip_reply("this is not gzip")},
  };
  for (const auto& entry : replies) {
    CAPTURE(entry.first);
    CHECK(failure_of([&] { fetch_verbatim(entry.second); }).cause() == Cause::protocol);
  }
}

TEST_CASE("an answer that comes before the whole request was sent is returned", "[http]") {
  const Reply reply = fetch_verbatim("HTTP/1.1 413 Too Large\r\nContent-Length: 2\r\n\r\nno",
                                     mebibyte, std::string(32 * mebibyte, 'x'));
  CHECK(reply.status == 413);
  CHECK(reply.body == "no");
}

TEST_CASE("gzip is asked for and inflated, unless the caller decides otherwise", "[http]") {
  Rig rig(GENERATE(every_protocol()));
  const std::string text = patterned(3 * mebibyte);
  const std::string packed = gzipped(text);
  rig.site->routes["/"] = [&](const HttpRequest& request) {
    const bool wanted = request.headers.get("Accept-Encoding") == "gzip";
    HttpResponse response{.body = make_body(wanted ? packed : "plain")};
    if (wanted) response.headers.add("Content-Encoding", "gzip");
    return response;
  };
  const Reply inflated = rig.get();
  CHECK((inflated.body == text));
  CHECK_FALSE(inflated.headers.get("Content-Encoding"));
  CHECK_FALSE(inflated.headers.get("Content-Length"));
  CHECK(rig.fetch({.method = HttpMethod::head, .target = "/"}).body.empty());

  HttpRequest own_choice{.target = "/"};
  own_choice.headers.add("Accept-Encoding", "gzip");
  CHECK((rig.fetch(own_choice).body == packed));

  rig.drop_transport();
  rig.options.compression = false;
  CHECK(rig.get().body == "plain");
}

TEST_CASE("a little gzip that means a great deal is inflated a piece at a time", "[http]") {
  test::SocketLoop sockets;
  const std::string packed = gzipped(std::string(16 * mebibyte, '\0'));
  const auto body = detail::make_gzip_body(make_body(packed));
  CHECK(sockets.run(body->read()).size() == 65536);
  CHECK_THROWS_AS(sockets.run(read_all(*body, mebibyte)), DecodeError);
}

}  // namespace
}  // namespace kubeloop::http_test
