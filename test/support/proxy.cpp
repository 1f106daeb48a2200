#include "support/proxy.hpp"

#include <arpa/inet.h>

#include <array>

#include <kubeloop/loop/task_group.hpp>

#include "base/base64.hpp"
#include "http/http1_wire.hpp"
#include "http/tcp.hpp"
#include "http/tls_stream.hpp"

namespace kubeloop::test {
namespace {

using detail::ByteStream;

Task<std::string> read_exactly(ByteStream& stream, std::size_t size) {
  std::string bytes(size, '\0');
  for (std::span<char> space(bytes); !space.empty();) {
    const std::size_t got = co_await stream.read(space);
    if (got == 0) throw Error("the proxy's client left");
    space = space.subspan(got);
  }
  co_return bytes;
}

Task<std::string> read_counted(ByteStream& stream) {
  const std::string size = co_await read_exactly(stream, 1);
  co_return co_await read_exactly(stream, static_cast<unsigned char>(size[0]));
}

Task<std::string> read_socks_host(ByteStream& stream, char type) {
  if (type == 3) co_return co_await read_counted(stream);
  const std::string address = co_await read_exactly(stream, type == 1 ? 4 : 16);
  std::array<char, INET6_ADDRSTRLEN> text{};
  ::inet_ntop(type == 1 ? AF_INET : AF_INET6, address.data(), text.data(), text.size());
  co_return text.data();
}

/// Null if nothing listens there.
Task<std::unique_ptr<ByteStream>> connect_to_loopback(std::uint16_t port) {
  try {
    co_return co_await detail::connect_tcp({.host = "127.0.0.1", .port = port});
  } catch (const TransportError&) {
    co_return nullptr;
  }
}

}  // namespace

class Proxy::State {
 public:
  State(const Loop& loop, ProxyOptions chosen)
      : options(std::move(chosen)), listener(loop, {.host = "127.0.0.1"}) {}

  Task<> accept_all(TaskGroup& group) {
    while (true) group.spawn(serve(co_await listener.accept()));
  }

  ProxyOptions options;
  detail::TcpListener listener;
  std::vector<std::string> requests;
  std::size_t open = 0;
  std::size_t bytes_to_clients = 0;
  /// Connections are numbered from 1, in the order of `requests`.
  std::size_t silent_up_to = 0;
  std::size_t doomed_up_to = 0;

 private:
  Task<> serve(std::unique_ptr<ByteStream> client) {
    ++open;
    try {
      if (options.kind == ProxyOptions::Kind::https) {
        client = co_await accept_tls(std::move(client),
                                     detail::TlsContext::for_server(options.identity, ""));
      }
      detail::Http1Wire wire(std::move(client));
      auto opening =
          options.kind == ProxyOptions::Kind::socks5 ? open_socks(wire.stream()) : open_http(wire);
      if (const auto server = co_await std::move(opening)) {
        co_await with_task_group([&, number = requests.size()](TaskGroup& group) {
          group.spawn(relay(*server, wire.stream(), number, false, group));
          return relay(wire.stream(), *server, number, true, group);
        });
      }
      --open;
    } catch (const Error&) {
      --open;
    }
  }

  Task<> relay(ByteStream& from, ByteStream& to, std::size_t number, bool from_client,
               TaskGroup& group) {
    std::string space(std::size_t{16} << 10U, '\0');
    while (const std::size_t size = co_await from.read(space)) {
      if (from_client && number <= doomed_up_to) break;
      if (number <= silent_up_to) continue;
      co_await to.write({space.data(), size});
      if (!from_client) bytes_to_clients += size;
    }
    group.cancel();
  }

  Task<std::unique_ptr<ByteStream>> open_http(detail::Http1Wire& wire) {
    const auto parser = detail::Http1Parser::for_request(detail::max_response_header_bytes);
    co_await wire.read_head(*parser);
    detail::Http1Head head = parser->head();
    const std::string login =
        "Basic " + detail::encode_base64(options.user + ":" + options.password);
    if (!options.user.empty() && head.headers.get("Proxy-Authorization") != login) {
      co_await wire.stream().write("HTTP/1.1 407 Log in\r\nContent-Length: 0\r\n\r\n");
      co_return nullptr;
    }

    const bool tunnel = head.method == "CONNECT";
    const auto url = detail::parse_server_url(tunnel ? "http://" + head.target : head.target);
    auto server = co_await connect_to_loopback(url.endpoint.port);
    if (!server) {
      co_await wire.stream().write("HTTP/1.1 502 No way\r\nContent-Length: 0\r\n\r\n");
      co_return nullptr;
    }
    if (tunnel) {
      co_await wire.stream().write("HTTP/1.1 200 Connection established\r\n\r\n");
    } else {
      // One request a connection, since later ones would need rewriting too.
      head.headers.erase("Proxy-Authorization");
      head.headers.set("Connection", "close");
      const std::string path = head.target.substr(("http://" + url.authority).size());
      co_await server->write(
          detail::format_http1_head(head.method + " " + path + " HTTP/1.1", head.headers) +
          parser->body());
    }
    requests.push_back(head.method + " " + head.target);
    co_return server;
  }

  Task<bool> log_in_socks(ByteStream& client) const {
    co_await read_exactly(client, 1);
    const std::string methods = co_await read_counted(client);
    const char wanted = options.user.empty() ? 0 : 2;
    const bool offered = methods.find(wanted) != std::string::npos;
    co_await client.write(std::string{5, offered ? wanted : '\xff'});
    if (!offered || wanted == 0) co_return offered;

    co_await read_exactly(client, 1);
    const std::string user = co_await read_counted(client);
    const std::string password = co_await read_counted(client);
    const bool right = user == options.user && password == options.password;
    co_await client.write(std::string{1, right ? '\0' : '\1'});
    co_return right;
  }

  Task<std::unique_ptr<ByteStream>> open_socks(ByteStream& client) {
    if (!co_await log_in_socks(client)) co_return nullptr;
    const std::string request = co_await read_exactly(client, 4);
    detail::Endpoint target{.host = co_await read_socks_host(client, request[3])};
    for (const char byte : co_await read_exactly(client, 2)) {
      target.port =
          static_cast<std::uint16_t>((target.port * 256) + static_cast<std::uint8_t>(byte));
    }
    auto server = co_await connect_to_loopback(target.port);
    co_await client.write(std::string{5, server ? '\0' : '\5', 0, 1, 0, 0, 0, 0, 0, 0});
    if (server) requests.push_back("SOCKS5 " + target.text());
    co_return server;
  }
};

Proxy::Proxy(const Loop& loop, ProxyOptions options)
    : state_(std::make_unique<State>(loop, std::move(options))) {}

Proxy::~Proxy() = default;

std::string Proxy::url(const std::string& login) const {
  static constexpr std::array<const char*, 3> schemes{"http://", "https://", "socks5://"};
  return schemes.at(static_cast<std::size_t>(state_->options.kind)) +
         (login.empty() ? "" : login + "@") + state_->listener.endpoint().text();
}

Task<> Proxy::run() {
  return with_task_group([this](TaskGroup& group) { return state_->accept_all(group); });
}

const std::vector<std::string>& Proxy::requests() const { return state_->requests; }

std::size_t Proxy::open_connections() const { return state_->open; }

std::size_t Proxy::bytes_to_clients() const { return state_->bytes_to_clients; }

void Proxy::go_silent() { state_->silent_up_to = state_->requests.size(); }

void Proxy::cut_when_used() { state_->doomed_up_to = state_->requests.size(); }

}  // namespace kubeloop::test
