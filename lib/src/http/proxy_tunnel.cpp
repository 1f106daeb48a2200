#include "http/proxy_tunnel.hpp"

#include <array>

#include "base/base64.hpp"
#include "http/http1_wire.hpp"
#include "http/tcp.hpp"

namespace kubeloop::detail {
namespace {

[[noreturn]] void throw_no_tunnel(const std::string& reason) {
  throw TransportError(TransportError::Cause::unreachable, reason);
}

[[noreturn]] void throw_proxy_login_refused(const ProxyUrl& proxy) {
  throw_no_tunnel(proxy.login ? "the proxy refused the user and password in its URL"
                              : "the proxy wants a login. Put user:password@ in its URL");
}

Task<std::unique_ptr<ByteStream>> open_connect_tunnel(std::unique_ptr<ByteStream> stream,
                                                      const ProxyUrl& proxy,
                                                      const Endpoint& target) {
  Headers headers;
  headers.add("Host", target.text());
  if (proxy.login) headers.add("Proxy-Authorization", proxy_authorization(*proxy.login));
  co_await stream->write(format_http1_head("CONNECT " + target.text() + " HTTP/1.1", headers));

  Http1Wire wire(std::move(stream));
  const auto parser = Http1Parser::for_response(true);
  co_await wire.read_head(*parser);
  const int status = parser->head().status;
  if (status == 407) throw_proxy_login_refused(proxy);
  if (status / 100 != 2)
    throw_no_tunnel("the proxy answered with status " + std::to_string(status));
  // In both TLS and HTTP the client speaks first.
  if (wire.unclaimed() > 0) throw_no_tunnel("the proxy sent stray bytes after its answer");
  co_return wire.release();
}

/// The client's side of RFC 1928, with the password exchange of RFC 1929.
class Socks5Handshake {
 public:
  Socks5Handshake(ByteStream& stream, const ProxyUrl& proxy) : stream_(stream), proxy_(proxy) {}

  Task<> log_in() {
    const std::string methods = proxy_.login ? std::string{no_login, by_password}  //
                                             : std::string{no_login};
    co_await stream_.write(version + counted(methods));
    const std::string choice = co_await take(2);
    if (choice[0] != version) throw_no_tunnel("the proxy does not speak SOCKS5");
    if (choice[1] == no_login) co_return;
    if (choice[1] != by_password || !proxy_.login) throw_proxy_login_refused(proxy_);

    co_await stream_.write('\x01' + counted(proxy_.login->user) + counted(proxy_.login->password));
    const std::string verdict = co_await take(2);
    if (verdict[1] != 0) throw_proxy_login_refused(proxy_);
  }

  Task<> connect(const Endpoint& target) {
    std::string request{version, '\x01', '\x00'};
    const std::string address = ip_address_bytes(target.host);
    if (address.empty()) {
      request += by_name + counted(target.host);
    } else {
      request += (address.size() == 4 ? by_ipv4 : by_ipv6) + address;
    }
    request += {static_cast<char>(target.port >> 8U), static_cast<char>(target.port & 0xffU)};
    co_await stream_.write(request);

    const std::string reply = co_await take(4);
    if (reply[1] != 0) throw_no_tunnel("the proxy reports " + explain(reply[1]));
    // The proxy's own address and port follow.
    std::size_t size = reply[3] == by_ipv4 ? 4 : 16;
    if (reply[3] == by_name) size = static_cast<unsigned char>((co_await take(1))[0]);
    co_await take(size + 2);
  }

 private:
  static constexpr char version = 5;
  static constexpr char no_login = 0;
  static constexpr char by_password = 2;
  static constexpr char by_ipv4 = 1;
  static constexpr char by_name = 3;
  static constexpr char by_ipv6 = 4;

  static std::string counted(const std::string& text) {
    if (text.size() > 255) {
      throw InvalidArgument("SOCKS5 allows at most 255 bytes for a host, a user or a password");
    }
    return static_cast<char>(text.size()) + text;
  }

  static std::string explain(char code) {
    static constexpr std::array<const char*, 7> reasons{"",
                                                        "a failure of its own",
                                                        "that its rules forbid the connection",
                                                        "that the network is unreachable",
                                                        "that the host is unreachable",
                                                        "that the connection was refused",
                                                        "that the connection timed out"};
    const auto index = static_cast<unsigned char>(code);
    return index < reasons.size() ? reasons.at(index) : "SOCKS5 error " + std::to_string(index);
  }

  Task<std::string> take(std::size_t size) {
    std::string bytes(size, '\0');
    for (std::span<char> space(bytes); !space.empty();) {
      const std::size_t got = co_await stream_.read(space);
      if (got == 0) throw_no_tunnel("the proxy closed the connection");
      space = space.subspan(got);
    }
    co_return bytes;
  }

  ByteStream& stream_;
  const ProxyUrl& proxy_;
};

}  // namespace

Task<std::unique_ptr<ByteStream>> open_tunnel(std::unique_ptr<ByteStream> stream, ProxyUrl proxy,
                                              Endpoint target) {
  if (proxy.scheme != ProxyUrl::Scheme::socks5) {
    co_return co_await open_connect_tunnel(std::move(stream), proxy, target);
  }
  Socks5Handshake handshake(*stream, proxy);
  co_await handshake.log_in();
  co_await handshake.connect(target);
  co_return stream;
}

std::string proxy_authorization(const ProxyUrl::Login& login) {
  return "Basic " + encode_base64(login.user + ":" + login.password);
}

}  // namespace kubeloop::detail
