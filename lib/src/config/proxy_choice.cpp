#include "config/proxy_choice.hpp"

#include <arpa/inet.h>

#include <array>
#include <charconv>

#include <boost/url/parse.hpp>

#include "base/ascii.hpp"
#include "config/environment.hpp"

namespace kubeloop::detail {
namespace {

/// IPv4 addresses are kept in their IPv6 form.
using NoProxyAddress = std::array<unsigned char, 16>;

std::optional<NoProxyAddress> parse_no_proxy_address(const std::string& text) {
  NoProxyAddress address{};
  if (inet_pton(AF_INET6, text.c_str(), address.data()) == 1) return address;
  address = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};
  if (inet_pton(AF_INET, text.c_str(), &address[12]) == 1) return address;
  return std::nullopt;
}

bool network_holds(const std::string& cidr, const NoProxyAddress& address) {
  const std::size_t slash = cidr.find('/');
  const auto network = parse_no_proxy_address(cidr.substr(0, slash));
  const char* const end = cidr.data() + cidr.size();
  std::size_t bits = 0;
  const auto parsed = std::from_chars(cidr.data() + slash + 1, end, bits);
  if (!network || parsed.ec != std::errc() || parsed.ptr != end || bits > 128) return false;
  if (cidr.find(':') == std::string::npos) bits += 96;
  if (bits > 128) return false;
  for (std::size_t bit = 0; bit < bits; ++bit) {
    if (((address[bit / 8] ^ (*network)[bit / 8]) & (0x80U >> (bit % 8))) != 0) return false;
  }
  return true;
}

struct NoProxyTarget {
  std::string host;
  std::string port;

  /// Splits "host", "host:port", "[v6]:port" or a bare IPv6 address.
  static NoProxyTarget parse(const std::string& text) {
    if (const std::size_t close = text.find(']');
        text.starts_with('[') && close != std::string::npos) {
      return {text.substr(1, close - 1), text.substr(std::min(close + 2, text.size()))};
    }
    if (std::ranges::count(text, ':') != 1) return {text, ""};
    const std::size_t colon = text.find(':');
    return {text.substr(0, colon), text.substr(colon + 1)};
  }

  [[nodiscard]] bool matches(const std::string& entry) const {
    if (entry == "*") return true;
    const auto address = parse_no_proxy_address(host);
    if (entry.find('/') != std::string::npos) return address && network_holds(entry, *address);

    NoProxyTarget pattern = parse(entry);
    if (pattern.host.empty() || (!pattern.port.empty() && pattern.port != port)) return false;
    if (address) return address == parse_no_proxy_address(pattern.host);
    if (pattern.host.starts_with("*.")) pattern.host.erase(0, 1);
    if (pattern.host.starts_with('.')) return host.ends_with(pattern.host);
    return host == pattern.host || host.ends_with('.' + pattern.host);
  }
};

std::string proxy_variable(const Environment& environment, const std::string& name) {
  const std::string upper = variable(environment, name);
  return upper.empty() ? variable(environment, to_lower(name)) : upper;
}

}  // namespace

std::string proxy_from_environment(std::string_view url, const Environment& environment) {
  const auto parsed = boost::urls::parse_uri(url);
  if (!parsed) return {};
  const bool secure = parsed->scheme_id() == boost::urls::scheme::https;
  // Under CGI, HTTP_PROXY is whatever a remote client put in its Proxy header.
  if (!secure && environment.contains("REQUEST_METHOD")) return {};
  std::string proxy = proxy_variable(environment, secure ? "HTTPS_PROXY" : "HTTP_PROXY");
  if (proxy.empty()) return {};

  auto target = NoProxyTarget::parse(to_lower(std::string(parsed->encoded_host_and_port())));
  if (target.port.empty()) target.port = secure ? "443" : "80";
  if (target.host == "localhost") return {};
  const std::string direct = "127.0.0.0/8,::1," + to_lower(proxy_variable(environment, "NO_PROXY"));
  for (const std::string& entry : split_variable(direct, ',')) {
    if (target.matches(trimmed_setting(entry))) return {};
  }

  if (proxy.find("://") == std::string::npos) return "http://" + proxy;
  // The transport always lets a SOCKS proxy look the name up, which is what the "h" asks for.
  if (proxy.starts_with("socks5h://")) proxy.erase(6, 1);
  return proxy;
}

}  // namespace kubeloop::detail
