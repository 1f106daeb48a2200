#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace kubeloop::detail {

struct Endpoint {
  /// A name or an address, with no brackets.
  std::string host{};
  std::uint16_t port = 0;

  /// As in "example.com:443" or "[::1]:443".
  [[nodiscard]] std::string text() const;
};

struct ServerUrl {
  Endpoint endpoint{};
  bool tls = false;
  /// For the Host header: the port is there only if the URL has it.
  std::string authority{};
  /// Percent-encoded, with no slash at its end.
  std::string path_prefix{};
};

struct ProxyUrl {
  enum class Scheme : std::uint8_t { http, https, socks5 };
  struct Login {
    std::string user{};
    std::string password{};
  };

  Scheme scheme = Scheme::http;
  Endpoint endpoint{};
  std::optional<Login> login{};
};

/// Both throw InvalidArgument, with a message that holds no password.
ServerUrl parse_server_url(std::string_view text);
ProxyUrl parse_proxy_url(std::string_view text);

}  // namespace kubeloop::detail
