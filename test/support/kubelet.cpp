#include "support/kubelet.hpp"

#include <algorithm>
#include <kubeloop/http/server.hpp>

#include <boost/url/parse.hpp>
#include <boost/url/url_view.hpp>

namespace kubeloop::test {
namespace {

class FollowedLog final : public BodyReader {
 public:
  explicit FollowedLog(Kubelet& kubelet) : kubelet_(kubelet) {}

  Task<std::string_view> read() override {
    if (piece_.empty()) {
      piece_ = kubelet_.log;
    } else {
      piece_ = (co_await kubelet_.later_log.receive()).value_or("");
    }
    co_return piece_;
  }

 private:
  Kubelet& kubelet_;
  std::string piece_;
};

Task<> send_on_channel(WebSocket& socket, char channel, const std::string& bytes) {
  return socket.write(channel + bytes);
}

/// Echoes one channel on another, until the first is closed.
Task<> echo_channel(WebSocket& socket, char from, char to) {
  while (const auto message = co_await socket.read()) {
    if (*message == std::string{'\xff', from}) co_return;
    if (message->starts_with(from)) co_await send_on_channel(socket, to, message->substr(1));
  }
}

/// Gives the text for the status channel.
Task<std::string> run_stand_in_program(WebSocket& socket, const std::vector<std::string>& command) {
  const std::string& program = command.at(0);
  if (program == "status") co_return command.at(1);
  if (program == "exit") {
    co_await send_on_channel(socket, 2, "leaving");
    co_return R"({"metadata":{},"status":"Failure","reason":"NonZeroExitCode",)"
              R"("details":{"causes":[{"reason":"ExitCode","message":")" +
        command.at(1) + "\"}]}}";
  }
  if (program == "echo") {
    for (std::size_t i = 1; i < command.size(); ++i) {
      co_await send_on_channel(socket, 1, "[" + command[i] + "]");
    }
  } else if (program == "cat") {
    co_await echo_channel(socket, 0, 1);
  } else if (program == "size") {
    const std::string message = (co_await socket.read()).value_or("");
    if (message.starts_with('\4')) co_await send_on_channel(socket, 1, message.substr(1));
  } else if (program == "sleep") {
    co_await echo_channel(socket, 9, 9);
  } else if (program == "yes") {
    while (true) co_await send_on_channel(socket, 1, std::string(8192, 'y'));
  } else {
    co_return R"({"metadata":{},"status":"Failure","reason":"InternalError","code":500,)"
              R"("message":"executable file not found in $PATH"})";
  }
  co_return R"({"metadata":{},"status":"Success"})";
}

Task<> serve_stand_in_process(WebSocket& socket, std::vector<std::string> command) {
  co_await send_on_channel(socket, 1, "");
  const std::string status = co_await run_stand_in_program(socket, command);
  // In two messages, as a server that copies from a stream may send it.
  co_await send_on_channel(socket, 3, status.substr(0, status.size() / 2));
  co_await send_on_channel(socket, 3, status.substr(status.size() / 2));
}

Task<> serve_stand_in_port(WebSocket& socket, int port) {
  const std::string preamble{static_cast<char>(port % 256), static_cast<char>(port / 256)};
  co_await send_on_channel(socket, 0, preamble);
  co_await send_on_channel(socket, 1, preamble);
  if (port == 7) {
    co_await echo_channel(socket, 0, 0);
  } else if (port == 13) {
    co_await send_on_channel(socket, 0, "noon\n");
  } else {
    co_await send_on_channel(socket, 1, "error forwarding port: connection refused");
  }
}

}  // namespace

Task<> Kubelet::count_open(Task<> serving) {
  const auto leave = [](int* count) { --*count; };
  const std::unique_ptr<int, decltype(leave)> counted(&++open_sockets, leave);
  co_await std::move(serving);
}

Task<HttpResponse> Kubelet::round_trip(HttpRequest request) {
  targets.push_back(request.target);
  // Go writes a space in a query as "+".
  std::string target;
  for (const char letter : request.target) target += letter == '+' ? "%20" : std::string(1, letter);
  const boost::urls::url_view url = boost::urls::parse_origin_form(target).value();

  std::vector<std::string> command;
  int port = 0;
  bool follow = false;
  for (const auto& parameter : url.params()) {
    if (parameter.key == "command") command.push_back(parameter.value);
    if (parameter.key == "port" || parameter.key == "ports") port = std::stoi(parameter.value);
    if (parameter.key == "follow") follow = true;
  }
  if (request.websocket_protocols.empty()) {
    co_return HttpResponse{.body = follow ? std::make_unique<FollowedLog>(*this) : make_body(log)};
  }

  const bool v5 = speaks_v5 && request.websocket_protocols.front() == "v5.channel.k8s.io";
  if (command.empty()) command = {"cat"};
  co_return accept_web_socket(
      v5 ? "v5.channel.k8s.io" : "v4.channel.k8s.io", [this, port, command](WebSocket& socket) {
        return count_open(port != 0 ? serve_stand_in_port(socket, port)
                                    : serve_stand_in_process(socket, command));
      });
}

}  // namespace kubeloop::test
