#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <kubeloop/client/pod_exec.hpp>
#include <kubeloop/client/pod_logs.hpp>
#include <kubeloop/client/port_forward.hpp>
#include <kubeloop/http/server.hpp>
#include <kubeloop/http/transport.hpp>
#include <kubeloop/loop/timeout.hpp>

#include "http/tcp.hpp"
#include "support/catch.hpp"
#include "support/kubelet.hpp"
#include "support/recorded_log.hpp"
#include "support/socket_loop.hpp"

namespace kubeloop::pod_streams_test {
namespace {

using namespace std::chrono_literals;

/// A client that talks straight to the stand-in.
struct Node {
  template <class T>
  T run(Task<T> task) {
    return sockets.run(std::move(task));
  }

  CommandResult run_command(const std::vector<std::string>& command, RunInPodOptions options = {}) {
    return run(run_in_pod(client, pod, command, std::move(options)));
  }

  std::unique_ptr<detail::ByteStream> connect(const PortForwarder& forwarder) {
    return run(detail::connect_tcp({.host = "127.0.0.1", .port = forwarder.local_port()}));
  }

  std::string read(detail::ByteStream& stream) {
    std::string space(100, '\0');
    space.resize(run(stream.read(space)));
    return space;
  }

  ObjectKey pod{"web", "blog-0"};
  test::SocketLoop sockets;
  test::RecordedLog log;
  std::shared_ptr<test::Kubelet> kubelet = std::make_shared<test::Kubelet>();
  HttpServer server{sockets.loop(), kubelet};
  test::SocketLoop::Background serving = sockets.spawn(server.run());
  RestClient client{sockets.loop(),
                    make_transport(sockets.loop(), {.server = server.url()}),
                    {.log = log.logger()}};
};

std::vector<std::string> lines_of(Node& node, PodLog log) {
  std::vector<std::string> lines;
  while (auto line = node.run(log.read_line())) lines.push_back(std::move(*line));
  return lines;
}

TEST_CASE("log lines are the same however the bytes are cut", "[pod-streams]") {
  Node node;
  node.kubelet->log = "one\r";
  for (const char* piece : {"\n\nt", "w", "o\nthree\nlast"}) {
    node.run(node.kubelet->later_log.send(piece));
  }
  node.kubelet->later_log.close();
  CHECK(lines_of(node, node.run(open_pod_log(node.client, node.pod, {.follow = true}))) ==
        std::vector<std::string>{"one", "", "two", "three", "last"});
}

TEST_CASE("the start of a log line outlasts a cancelled read", "[pod-streams]") {
  Node node;
  node.kubelet->log = "whole\nbe";
  PodLog log = node.run(open_pod_log(node.client, node.pod, {.follow = true}));
  CHECK(node.run(log.read_line()) == "whole");
  CHECK_THROWS_AS(node.run(with_timeout(1ms, log.read_line())), TimeoutError);
  SECTION("and the line comes whole") {
    node.run(node.kubelet->later_log.send("gun\n"));
    CHECK(node.run(log.read_line()) == "begun");
  }
  SECTION("and comes first as bytes") {
    node.kubelet->later_log.close();
    CHECK(node.run(log.read()) == "be");
  }
}

TEST_CASE("a log line over the limit comes in pieces, with nothing lost", "[pod-streams]") {
  Node node;
  const std::string full(PodLog::max_line_size, 'x');
  const auto lines = lines_of(node, PodLog(make_body(full + "\n" + full + "tail\nnext\n")));
  CHECK((lines == std::vector<std::string>{full, full, "tail", "next"}));
}

TEST_CASE("lines and bytes of a log can be read in turns", "[pod-streams]") {
  Node node;
  PodLog log = node.run(open_pod_log(node.client, node.pod));
  CHECK(node.run(log.read_line()) == "first");
  CHECK(node.run(log.read()) == "second\n");
  CHECK(node.run(log.read()).empty());
  CHECK_FALSE(node.run(log.read_line()));
}

TEST_CASE("a stream that can never work is refused unsent", "[pod-streams]") {
  Node node;
  const RestClient& client = node.client;
  CHECK_THROWS_WITH(open_pod_log(client, {.name = "blog-0"}), mentions("namespace"));
  CHECK_THROWS_AS(open_pod_log(client, {"web", "../secrets"}), InvalidArgument);
  CHECK_THROWS_AS(open_pod_log(client, node.pod, {.since = 1s, .since_time = Time::from_unix(1)}),
                  InvalidArgument);
  CHECK_THROWS_WITH(read_pod_log(client, node.pod, {.follow = true}), mentions("open_pod_log"));
  CHECK_THROWS_AS(run_in_pod(client, node.pod, {}), InvalidArgument);
  CHECK_THROWS_AS(attach_to_pod(client, node.pod, {.stdout_ = false, .tty = true}),
                  InvalidArgument);
  CHECK_THROWS_AS(connect_to_pod(client, node.pod, 0), InvalidArgument);
  CHECK_THROWS_AS(PortForwarder(client, node.pod, 7, {.local_address = "all"}), InvalidArgument);
}

TEST_CASE("only Success is success, and only a sound exit code is a result", "[pod-streams]") {
  Node node;
  const std::string status = GENERATE(
      "", R"({"metadata":{}})", R"({"status":"Failure","reason":"NonZeroExitCode"})", "[]",
      R"({"status":"Succ)",
      R"({"reason":"NonZeroExitCode","details":{"causes":[{"reason":"ExitCode","message":"0"}]}})",
      R"({"reason":"NonZeroExitCode","details":{"causes":[{"reason":"ExitCode","message":"1x"}]}})");
  CAPTURE(status);
  CHECK_THROWS_AS(node.run_command({"status", status}), PodStreamError);
}

TEST_CASE("a process that could not start is an error with the node's reason", "[pod-streams]") {
  Node node;
  const auto process = node.run(exec_in_pod(node.client, node.pod, {"missing", "s3cret"}));
  const std::string reason = "executable file not found";
  CHECK_THROWS_WITH(node.run(process->read()),
                    mentions(reason) && mentions("web/blog-0") && !mentions("s3cret"));
  CHECK_THROWS_WITH(node.run(process->wait()), mentions(reason));
  CHECK_THROWS_WITH(node.run_command({"status", "plain\x1b[0m text"}),
                    mentions("plain") && !mentions("\x1b"));
}

TEST_CASE("a connection that breaks is never taken for a process's end", "[pod-streams]") {
  Node node;
  const auto process = node.run(exec_in_pod(node.client, node.pod, {"sleep"}));
  node.serving.stop();
  CHECK_THROWS_AS(node.run(process->wait()), TransportError);
}

TEST_CASE("a process may end without taking its input", "[pod-streams]") {
  Node node;
  CHECK(node.run_command({"exit", "3"}, {.input = std::string(8'000'000, 'x')}).exit_code == 3);
}

TEST_CASE("a run is given up at its limits, and its connection closed", "[pod-streams]") {
  Node node;
  CHECK_THROWS_WITH(node.run_command({"yes"}, {.max_output_bytes = 100'000}),
                    mentions("max_output_bytes"));
  CHECK_THROWS_WITH(node.run_command({"sleep", "s3cret"}, {.timeout = 50ms}),
                    mentions("timed out") && mentions("sleep") && !mentions("s3cret"));
  node.sockets.run_until([&] { return node.kubelet->open_sockets == 0; });
}

TEST_CASE("streams that were not asked for, or are closed, cannot be used", "[pod-streams]") {
  Node node;
  const auto plain = node.run(exec_in_pod(node.client, node.pod, {"sleep"}));
  CHECK_THROWS_WITH(node.run(plain->write("x")), mentions("stdin_"));
  CHECK_THROWS_WITH(node.run(plain->resize(80, 24)), mentions("tty"));

  const auto cat = node.run(exec_in_pod(node.client, node.pod, {"cat"}, {.stdin_ = true}));
  node.run(cat->close_stdin());
  node.run(cat->close_stdin());
  CHECK_THROWS_AS(node.run(cat->write("x")), InvalidArgument);
  CHECK(node.run(cat->wait()) == 0);
  CHECK(node.run(cat->wait()) == 0);
}

Task<> expect_echo(PodConnection& connection, std::string expected) {
  std::string echoed;
  while (echoed.size() < expected.size()) {
    const std::string bytes = co_await connection.read();
    if (bytes.empty()) break;
    echoed += bytes;
  }
  CHECK((echoed == expected));
}

TEST_CASE("writes that overlap reach a Pod whole and in order", "[pod-streams]") {
  Node node;
  const auto connection = node.run(connect_to_pod(node.client, node.pod, 7));
  const std::string first(200'000, 'a');
  const std::string second(200'000, 'b');
  node.run(run_all(expect_echo(*connection, first + second + "c"), connection->write(first),
                   connection->write(second), connection->write("c")));
  node.run(connection->close());
  CHECK(node.run(connection->read()).empty());
}

TEST_CASE("a forwarder passes on the end of a connection, from either side", "[pod-streams]") {
  Node node;
  PortForwarder daytime(node.client, node.pod, 13);
  PortForwarder echo(node.client, node.pod, 7);
  const auto forwarding = node.sockets.spawn(run_all(daytime.run(), echo.run()));

  const auto told = node.connect(daytime);
  CHECK(node.read(*told) == "noon\n");
  CHECK(node.read(*told).empty());

  const auto leaving = node.connect(echo);
  node.run(leaving->write("x"));
  CHECK(node.read(*leaving) == "x");
  leaving->close();
  node.sockets.run_until([&] { return node.kubelet->open_sockets == 0; });
  CHECK(node.log.text().empty());
}

TEST_CASE("a local program that ends only its sending still gets its answer", "[pod-streams]") {
  Node node;
  PortForwarder forwarder(node.client, node.pod, 7);
  const auto forwarding = node.sockets.spawn(forwarder.run());
  const int local = ::socket(AF_INET, SOCK_STREAM, 0);
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_port = htons(forwarder.local_port());
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  REQUIRE(::connect(local, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0);
  REQUIRE(::send(local, "?", 1, 0) == 1);
  ::shutdown(local, SHUT_WR);

  char answer = 0;
  node.sockets.run_until([&] { return ::recv(local, &answer, 1, MSG_DONTWAIT) >= 0; });
  ::close(local);
  CHECK(answer == '?');
}

TEST_CASE("a forwarder's task needs no forwarder", "[pod-streams]") {
  Node node;
  auto forwarder = std::make_unique<PortForwarder>(node.client, node.pod, 7);
  const auto local = node.connect(*forwarder);
  Task<> task = forwarder->run();
  forwarder.reset();
  const auto forwarding = node.sockets.spawn(std::move(task));
  node.run(local->write("hello"));
  CHECK(node.read(*local) == "hello");
}

TEST_CASE("a forwarder outlasts a failed connection, and ends when cancelled", "[pod-streams]") {
  Node node;
  PortForwarder forwarder(node.client, node.pod, 8080);
  auto forwarding = node.sockets.spawn(forwarder.run());
  CHECK(node.read(*node.connect(forwarder)).empty());
  CHECK(node.read(*node.connect(forwarder)).empty());
  CHECK(node.kubelet->targets.size() == 2);
  CHECK_THAT(node.log.text(LogLevel::warning), mentions("connection refused"));

  forwarding.stop();
  CHECK_THROWS_AS(node.connect(forwarder), TransportError);
}

}  // namespace
}  // namespace kubeloop::pod_streams_test
