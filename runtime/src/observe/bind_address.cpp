#include "observe/bind_address.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include <charconv>
#include <kubeloop/base/error.hpp>

#include "base/quote.hpp"
#include "http/tcp.hpp"

namespace kubeloop::detail {

std::optional<Endpoint> parse_bind_address(std::string_view text) {
  if (text.empty() || text == "0") return std::nullopt;
  const auto refusal = [text] {
    return InvalidArgument(quote(text) +
                           " is no address to listen on. Write it as :8080, 127.0.0.1:8080 or "
                           "[::1]:8080, or 0 for no listener.");
  };
  const std::size_t colon = text.rfind(':');
  if (colon == std::string_view::npos) throw refusal();

  Endpoint endpoint{.host = std::string(text.substr(0, colon))};
  const std::string_view port = text.substr(colon + 1);
  const auto [end, error] = std::from_chars(port.data(), port.data() + port.size(), endpoint.port);
  if (error != std::errc() || end != port.data() + port.size()) throw refusal();

  std::string& host = endpoint.host;
  if (host.empty()) return endpoint;
  if (host.starts_with('[') && host.ends_with(']')) {
    host = host.substr(1, host.size() - 2);
  } else if (host.find(':') != std::string::npos) {
    throw refusal();
  }
  if (host == "localhost") host = "127.0.0.1";
  if (ip_address_bytes(host).empty()) throw refusal();
  return endpoint;
}

std::string host_to_listen_on(const Endpoint& place) {
  if (!place.host.empty()) return place.host;
  const int probe = socket(AF_INET6, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (probe < 0) return "0.0.0.0";
  close(probe);
  return "::";
}

}  // namespace kubeloop::detail
