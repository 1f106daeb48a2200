#include <fmt/core.h>

#include <kubeloop/client/pod_exec.hpp>
#include <kubeloop/client/pod_logs.hpp>
#include <kubeloop/client/port_forward.hpp>
#include <kubeloop/config/cluster_config.hpp>
#include <kubeloop/http/server.hpp>

#include "http/http1_wire.hpp"
#include "http/tcp.hpp"
#include "http/tls_stream.hpp"
#include "support/catch.hpp"
#include "support/certificates.hpp"
#include "support/control_plane.hpp"
#include "support/kubelet.hpp"
#include "support/proxy.hpp"
#include "support/socket_loop.hpp"

namespace kubeloop::pod_streams_test {
namespace {

using namespace std::chrono_literals;

/// Makes a Pod on a new Node, whose kubelet the API server looks for on that port of loopback.
ObjectKey pod_behind_port(test::ControlPlane& plane, std::uint16_t port) {
  const std::string name = plane.fresh_namespace();
  plane.kubectl({"create", "-f", "-"}, fmt::format(R"(
apiVersion: v1
kind: Node
metadata: {{name: {0}}}
status:
  addresses: [{{type: InternalIP, address: 127.0.0.1}}]
  daemonEndpoints: {{kubeletEndpoint: {{Port: {1}}}}}
---
apiVersion: v1
kind: Pod
metadata: {{name: blog, namespace: {0}}}
spec: {{nodeName: {0}, containers: [{{name: app, image: none}}]}}
)",
                                                   name, port));
  return {name, "blog"};
}

ClusterConfig admin_of(const test::ControlPlane& plane) {
  return {.server = plane.server(),
          .tls = {.certificate_authority = {.file = plane.ca_file()}},
          .credentials = {.token = plane.admin_token()},
          .environment = Environment()};
}

std::string numbered_text(std::size_t size) {
  std::string text;
  for (int number = 0; text.size() < size; ++number) text += std::to_string(number) + '\n';
  return text;
}

/// A Pod on the stand-in kubelet, behind a server that passes WebSockets through.
struct ServedPod {
  template <class T>
  T run(Task<T> task) {
    return sockets.run(std::move(task));
  }

  test::ControlPlane& plane = test::shared_control_plane();
  test::SocketLoop sockets;
  std::shared_ptr<test::Kubelet> kubelet = std::make_shared<test::Kubelet>();
  HttpServer server{sockets.loop(), kubelet, {.identity = test::CertificateAuthority().server()}};
  test::SocketLoop::Background serving = sockets.spawn(server.run());
  ObjectKey key = pod_behind_port(plane, server.port());
  RestClient client{sockets.loop(), admin_of(plane)};
};

TEST_CASE("a log is read with its options, and followed as it grows", "[pod-streams]") {
  ServedPod pod;
  ClusterConfig config = admin_of(pod.plane);
  config.disable_http2 = GENERATE(false, true);
  const RestClient client(pod.sockets.loop(), config);

  CHECK(pod.run(read_pod_log(client, pod.key,
                             {.container = "app",
                              .previous = true,
                              .timestamps = true,
                              .since = 90s,
                              .tail_lines = 0,
                              .limit_bytes = 500})) == "first\nsecond\n");
  for (const char* part : {"/blog/app?", "previous=true", "timestamps=true", "sinceSeconds=90",
                           "tailLines=0", "limitBytes=500"}) {
    CHECK_THAT(pod.kubelet->targets.at(0), mentions(part));
  }

  PodLog log = pod.run(open_pod_log(
      client, pod.key, {.follow = true, .since_time = Time::parse("2024-01-02T03:04:05Z")}));
  CHECK_THAT(pod.kubelet->targets.at(1), mentions("sinceTime=2024-01-02T03%3A04%3A05Z"));
  CHECK(pod.run(log.read_line()) == "first");
  CHECK(pod.run(log.read_line()) == "second");
  pod.run(pod.kubelet->later_log.send("third\n"));
  CHECK(pod.run(log.read_line()) == "third");
  pod.kubelet->later_log.close();
  CHECK_FALSE(pod.run(log.read_line()));
}

TEST_CASE("a refused stream is an ApiError with the server's reason", "[pod-streams]") {
  ServedPod pod;
  const ObjectKey absent{pod.key.namespace_, "absent"};
  CHECK_THROWS_WITH(pod.run(open_pod_log(pod.client, absent)), mentions("not found"));
  CHECK_THROWS_WITH(pod.run(connect_to_pod(pod.client, absent, 80)), mentions("not found"));
  CHECK_THROWS_WITH(pod.run(run_in_pod(pod.client, pod.key, {"echo"}, {.container = "other"})),
                    mentions("container other is not valid"));

  ClusterConfig nobody = admin_of(pod.plane);
  nobody.impersonate.user = "nobody";
  CHECK_THROWS_MATCHES(pod.run(attach_to_pod(RestClient(pod.sockets.loop(), nobody), pod.key)),
                       ApiError,
                       Catch::Matchers::Predicate<ApiError>(std::mem_fn(&ApiError::is_forbidden)));
  CHECK(pod.kubelet->targets.empty());
}

TEST_CASE("a command's words, output and exit code arrive, by v5 and by v4", "[pod-streams]") {
  ServedPod pod;
  pod.kubelet->speaks_v5 = GENERATE(true, false);
  const CommandResult echoed =
      pod.run(run_in_pod(pod.client, pod.key, {"echo", "a b+c", "&command=x#", "", "100%\n"}));
  CHECK(echoed.stdout_ == "[a b+c][&command=x#][][100%\n]");
  CHECK(echoed.exit_code == 0);

  const CommandResult failed = pod.run(run_in_pod(pod.client, pod.key, {"exit", "42"}));
  CHECK(failed.exit_code == 42);
  CHECK(failed.stdout_.empty());
  CHECK(failed.stderr_ == "leaving");

  const auto process = pod.run(exec_in_pod(pod.client, pod.key, {"size"}, {.tty = true}));
  pod.run(process->resize(120, 40));
  CHECK(pod.run(process->read()).value().bytes == R"({"Width":120,"Height":40})");
  CHECK(pod.run(process->wait()) == 0);
}

TEST_CASE("input larger than every buffer goes through a command, by a proxy", "[pod-streams]") {
  ServedPod pod;
  test::Proxy proxy(pod.sockets.loop());
  const auto proxying = pod.sockets.spawn(proxy.run());
  ClusterConfig config = admin_of(pod.plane);
  config.proxy_url = proxy.url();
  const std::string input = numbered_text(12'000'000);
  const CommandResult result = pod.run(
      run_in_pod(RestClient(pod.sockets.loop(), config), pod.key, {"cat"}, {.input = input}));
  CHECK((result.stdout_ == input));
  CHECK(proxy.requests().size() == 1);
}

TEST_CASE("an attached process converses, and v4 says that it cannot close", "[pod-streams]") {
  ServedPod pod;
  pod.kubelet->speaks_v5 = false;
  const auto process = pod.run(attach_to_pod(pod.client, pod.key, {.stdin_ = true}));
  CHECK_THAT(pod.kubelet->targets.at(0), mentions("/attach/") && mentions("input=1"));
  pod.run(process->write("hello"));
  CHECK(pod.run(process->read()).value().bytes == "hello");
  CHECK_FALSE(process->can_close_stdin());
  CHECK_THROWS_AS(pod.run(process->close_stdin()), PodStreamError);
}

TEST_CASE("a Pod's port is reached directly, and through a local one", "[pod-streams]") {
  ServedPod pod;
  const auto daytime = pod.run(connect_to_pod(pod.client, pod.key, 13));
  CHECK(pod.run(daytime->read()) == "noon\n");
  CHECK(pod.run(daytime->read()).empty());
  const auto shut = pod.run(connect_to_pod(pod.client, pod.key, 8080));
  CHECK_THROWS_WITH(pod.run(shut->read()), mentions("connection refused"));

  PortForwarder forwarder(pod.client, pod.key, 7);
  const auto forwarding = pod.sockets.spawn(forwarder.run());
  const detail::Endpoint local{.host = "127.0.0.1", .port = forwarder.local_port()};
  const auto one = pod.run(detail::connect_tcp(local));
  const auto two = pod.run(detail::connect_tcp(local));
  pod.run(one->write("1"));
  pod.run(two->write("2"));
  std::string byte(1, '\0');
  pod.run(two->read(byte));
  CHECK(byte == "2");
  pod.run(one->read(byte));
  CHECK(byte == "1");
}

/// Enough of a kubelet that speaks SPDY/3.1 to run `cat` once, with exit code 7. It inflates no
/// header, but knows the streams by the order in which an API server opens them.
class SpdyCat {
 public:
  static Task<> serve(detail::TcpListener& listener) {
    const auto tls = detail::TlsContext::for_server(test::CertificateAuthority().server(), "");
    auto plain = co_await listener.accept();
    detail::Http1Wire wire(co_await detail::accept_tls(std::move(plain), tls));
    const auto request = detail::Http1Parser::for_request(detail::max_response_header_bytes);
    co_await wire.read_head(*request);
    co_await wire.stream().write(
        "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: SPDY/3.1\r\n"
        "X-Stream-Protocol-Version: v4.channel.k8s.io\r\n\r\n");
    SpdyCat cat(wire.stream());
    while (true) co_await cat.answer_frame();
  }

 private:
  enum StreamOrder : std::uint8_t { status, input, output, errors };

  explicit SpdyCat(detail::ByteStream& stream) : stream_(stream) {}

  Task<std::string> take(std::size_t size) {
    std::string bytes(size, '\0');
    for (std::span<char> space(bytes); !space.empty();) {
      const std::size_t got = co_await stream_.read(space);
      if (got == 0) co_await sleep_for(forever);
      space = space.subspan(got);
    }
    co_return bytes;
  }

  /// A frame begins with a stream's number, or with a version and a type.
  Task<> send(std::string start, bool last, std::string payload) {
    start += static_cast<char>(last);
    for (const unsigned shift : {16U, 8U, 0U}) start += static_cast<char>(payload.size() >> shift);
    co_await stream_.write(start + payload);
  }

  Task<> answer_frame() {
    const std::string head = co_await take(8);
    std::size_t size = 0;
    for (const char byte : head.substr(5)) size = (size * 256) + static_cast<std::uint8_t>(byte);
    const std::string payload = co_await take(size);

    if (head.starts_with(std::string{'\x80', 3, 0, 1})) {
      // No headers: a zlib stream's opening, four stored zero bytes, and a flush.
      const std::string opening = ids_.empty() ? "\x78\x01" : "";
      const std::string no_headers{0, 4, 0, '\xfb', '\xff', 0, 0, 0, 0, 0, 0, 0, '\xff', '\xff'};
      ids_.push_back(payload.substr(0, 4));
      co_await send({'\x80', 3, 0, 2}, false, ids_.back() + opening + no_headers);
    } else if (ids_.size() > errors && head.starts_with(ids_[input])) {
      const bool last = (head[4] & 1) != 0;
      co_await send(ids_[output], last, payload);
      if (!last) co_return;
      co_await send(ids_[errors], true, "done");
      co_await send(ids_[status], true,
                    R"({"status":"Failure","reason":"NonZeroExitCode",)"
                    R"("details":{"causes":[{"reason":"ExitCode","message":"7"}]}})");
    }
  }

  detail::ByteStream& stream_;
  std::vector<std::string> ids_;
};

TEST_CASE("a command runs on a server that translates to SPDY, the default", "[pod-streams]") {
  test::ControlPlane plane(
      {.apiserver_flags = {"--feature-gates=TranslateStreamCloseWebsocketRequests=true"}});
  test::SocketLoop sockets;
  detail::TcpListener listener(sockets.loop(), {.host = "127.0.0.1"});
  const ObjectKey pod = pod_behind_port(plane, listener.endpoint().port);
  const RestClient client(sockets.loop(), admin_of(plane));

  auto serving = sockets.spawn(SpdyCat::serve(listener));
  const std::string input = numbered_text(1'000'000);
  const CommandResult result = sockets.run(run_in_pod(client, pod, {"cat"}, {.input = input}));
  CHECK((result.stdout_ == input));
  CHECK(result.stderr_ == "done");
  CHECK(result.exit_code == 7);

  serving.stop();
  listener.close();
  CHECK_THROWS_AS(sockets.run(run_in_pod(client, pod, {"cat"})), PodStreamError);
}

}  // namespace
}  // namespace kubeloop::pod_streams_test
