// The limits of docs/limits.md: real use is within them, and far more is refused in little memory.
#include <kubeloop/api/apiextensions/v1.hpp>
#include <kubeloop/client/client.hpp>
#include <kubeloop/config/kubeconfig.hpp>
#include <kubeloop/object/manifest.hpp>
#include <kubeloop/object/patch.hpp>

#include "object/protobuf.hpp"
#include "support/memory_cap.hpp"
#include "support/temporary_directory.hpp"
#include "support/widget_stream.hpp"
#include "unit/http/gzipped.hpp"
#include "unit/http/raw_client.hpp"

namespace kubeloop::limits_test {
namespace {

using namespace std::chrono_literals;
using http_test::gzipped;
using http_test::mebibyte;
using http_test::Protocol;
using http_test::Rig;
using test::MemoryCap;
using test::Widget;

std::string times(std::size_t count, std::string_view text) {
  std::string all;
  while (count-- > 0) all += text;
  return all;
}

TEST_CASE("a memory cap holds until it ends", "[limits]") {
  const auto can_take_a_lot = [] {
    try {
      // An optimiser may not leave out a direct call.
      ::operator delete(::operator new(128 * mebibyte));
      return true;
    } catch (const std::bad_alloc&) {
      return false;
    }
  };
  {
    const MemoryCap cap(32 * mebibyte);
    CHECK(can_take_a_lot() != MemoryCap::enforced);
  }
  CHECK(can_take_a_lot());
}

TEST_CASE("text that nests a million deep is refused", "[limits]") {
  const std::string opening = GENERATE("[", R"({"a":)", "{a: ", "[\n", "- ", "? ");
  CAPTURE(opening);
  const std::string text = times(1'000'000, opening);
  const MemoryCap cap(64 * mebibyte);
  CHECK_THROWS_WITH(parse_yaml(text), mentions("nests deeper than 256"));
  CHECK_THROWS_AS(parse_json(text), DecodeError);
}

TEST_CASE("protobuf that nests too deep is refused", "[limits]") {
  const detail::TypeTable& table = api::apiextensions::v1::JSONSchemaProps::kubeloop_table;
  const auto negation = std::ranges::find(table.wire, "not", &detail::Field::name);
  std::string message;
  for (int level = 0; level < 10'000; ++level) {
    detail::append_protobuf_field(message, negation->number, std::exchange(message, {}));
  }
  api::apiextensions::v1::JSONSchemaProps schema;
  const MemoryCap cap(32 * mebibyte);
  CHECK_THROWS_WITH(detail::decode_message(table, message, &schema), mentions("too deeply"));
}

TEST_CASE("aliases may repeat a large block often, but not multiply", "[limits]") {
  const std::string block = "- &0 " + std::string(10'000, 'x') + "\n";
  const bool small_leaves = GENERATE(false, true);
  std::string bomb = small_leaves ? "- &0 x\n" : block;
  for (int level = 0; level < 30; ++level) {
    bomb += "- &" + std::to_string(level + 1);
    bomb += " [" + times(9, '*' + std::to_string(level) + ", ") + "x]\n";
  }
  const MemoryCap cap(160 * mebibyte);
  CHECK(parse_yaml(block + times(1000, "- *0\n")).as_array().size() == 1001);
  CHECK_THROWS_WITH(parse_yaml(bomb), mentions("aliases expand to too much data"));
}

TEST_CASE("a patch that keeps doubling its value is refused", "[limits]") {
  const JsonArray patch(60, parse_json(R"({"op":"copy","from":"","path":"/-"})"));
  const MemoryCap cap(160 * mebibyte);
  CHECK_THROWS_WITH(apply_json_patch(JsonArray{std::string(1000, 'x')}, patch), mentions("64 MiB"));
}

TEST_CASE("a huge file is refused unread, and an endless one at its limit", "[limits]") {
  test::TemporaryDirectory files;
  const std::filesystem::path huge = files.write("huge.yaml", "");
  std::filesystem::resize_file(huge, 257 * mebibyte);
  const auto load = [](const std::filesystem::path& path) {
    return load_config({.kubeconfig = path, .environment = Environment()});
  };
  {
    const MemoryCap cap(16 * mebibyte);
    CHECK_THROWS_WITH(read_manifest(huge), mentions("huge.yaml") && mentions("than 256 MiB"));
    CHECK_THROWS_WITH(load(huge), mentions("huge.yaml") && mentions("than 64 MiB"));
  }
  const MemoryCap cap(256 * mebibyte);
  CHECK_THROWS_WITH(load("/dev/zero"), mentions("than 64 MiB"));
}

/// Gzip of `start`, and then of text that never ends.
class EndlessGzip final : public BodyReader {
 public:
  explicit EndlessGzip(const std::string& start) : start_(gzipped(start)) {}
  Task<std::string_view> read() override {
    co_await sleep_for(1ms);
    co_return std::exchange(started_, true) ? std::string_view(more_) : std::string_view(start_);
  }

 private:
  std::string start_;
  std::string more_ = gzipped(std::string(mebibyte, 'x'));
  bool started_ = false;
};

/// Answers every request with a body that is said to be gzip.
struct GzipServer final : RoundTripper {
  Task<HttpResponse> round_trip(HttpRequest /*request*/) override {
    HttpResponse response{.body = std::move(body)};
    response.headers.add("Content-Encoding", "gzip");
    co_return response;
  }
  std::unique_ptr<BodyReader> body;
};

TEST_CASE("an object of 3 MiB is read, and one that inflates without end is refused", "[limits]") {
  test::SocketLoop sockets;
  const auto handler = std::make_shared<GzipServer>();
  HttpServer server(sockets.loop(), handler);
  const auto serving = sockets.spawn(server.run());
  const auto widgets =
      Client(sockets.loop(), make_transport(sockets.loop(), {.server = server.url()}))
          .resource<Widget>("web");
  const Widget large = test::widget_at("a", 1, std::string(3 * mebibyte, 'x'));
  const MemoryCap cap(256 * mebibyte);

  handler->body = make_body(gzipped(write_json(to_json(large))));
  CHECK((sockets.run(widgets.get("a")) == large));

  const std::string start = R"({"spec":{"color":")";
  handler->body = std::make_unique<EndlessGzip>(start);
  CHECK_THROWS_WITH(sockets.run(widgets.get("a")), mentions("limit of 64 MiB"));
  handler->body = std::make_unique<EndlessGzip>(R"({"items":[)" + start);
  CHECK_THROWS_WITH(sockets.run(widgets.list()), mentions("limit of 64 MiB"));
  handler->body = std::make_unique<EndlessGzip>(R"({"type":"ADDED","object":)" + start);
  auto watch = sockets.run(widgets.watch());
  CHECK_THROWS_WITH(sockets.run(watch.next()), mentions("limit of 64 MiB"));
}

/// Writes `piece` until the server hangs up.
Task<> flood(detail::ByteStream& stream, std::string piece) {
  try {
    while (true) co_await stream.write(piece);
  } catch (const TransportError&) {
    co_return;
  }
}

TEST_CASE("a server refuses headers and bodies that never end", "[limits]") {
  const std::string post = "POST / HTTP/1.1\r\n";
  const std::string chunked = post + "Transfer-Encoding: chunked\r\n\r\n";
  const std::string filler(0x10000, 'a');
  const auto [start, piece, status] = GENERATE_COPY(table<std::string, std::string, std::string>({
      {"GET /", filler, "431"},
      {post + "A: ", filler, "431"},
      {post, times(1000, "A: b\r\n"), "431"},
      {post + "Content-Length: 17000000\r\n\r\n", filler, "413"},
      {chunked, "10000\r\n" + filler + "\r\n", "413"},
      {chunked + "ffffffffff\r\n", filler, "413"},
      {chunked + "1;", filler, "4"},
      {chunked + "0\r\n", times(1000, "A: b\r\n"), "4"},
  }));
  CAPTURE(start);
  Rig rig(Protocol::plain);
  const MemoryCap cap(64 * mebibyte);
  const auto stream = http_test::connect_raw(rig, start);
  const auto flooding = rig.sockets.spawn(flood(*stream, piece));
  CHECK_THAT(http_test::read_raw(rig, *stream, "\n"), mentions("HTTP/1.1 " + status));
  CHECK(rig.site->requests.empty());
}

TEST_CASE("a server takes a review of two of the largest objects, with a long token", "[limits]") {
  Rig rig(Protocol::plain);
  HttpRequest review{
      .method = HttpMethod::post, .target = "/", .body = std::string(7 * mebibyte, 'x')};
  review.headers.add("Authorization", std::string(32'000, 't'));
  CHECK(rig.fetch(review).body.size() == review.body.size());
}

TEST_CASE("clients that promise large bodies and go idle cost little, and are cut off",
          "[limits]") {
  Rig rig(Protocol::plain);
  rig.server_options.idle_timeout = 300ms;
  rig.restart_server();
  std::vector<std::unique_ptr<detail::ByteStream>> clients(100);
  const MemoryCap cap(32 * mebibyte);
  for (auto& client : clients) {
    client = http_test::connect_raw(rig, "POST / HTTP/1.1\r\nContent-Length: 16000000\r\n\r\nab");
  }
  for (const auto& client : clients) CHECK(http_test::read_raw(rig, *client) == "");
  CHECK_THAT(rig.log.text(), !mentions("bad_alloc"));
}

}  // namespace
}  // namespace kubeloop::limits_test
