#include "http/endpoint.hpp"

#include <charconv>
#include <kubeloop/base/error.hpp>

#include <boost/url/parse.hpp>
#include <boost/url/url_view.hpp>

#include "base/ascii.hpp"
#include "base/quote.hpp"

namespace kubeloop::detail {
namespace {

constexpr std::uint16_t default_http_port = 80;
constexpr std::uint16_t default_https_port = 443;
constexpr std::uint16_t default_socks_port = 1080;

/// Empty unless the URL has a usable host and port.
std::optional<Endpoint> endpoint_of_url(const boost::urls::url_view& url,
                                        std::uint16_t default_port) {
  const std::string host(url.encoded_host_address());
  if (host.empty() || host.find('%') != std::string::npos) return std::nullopt;
  // Boost 1.81 accepts more after the host than a port, and takes the excess for a path.
  if (!url.encoded_path().empty() && !url.encoded_path().starts_with('/')) return std::nullopt;
  const std::string authority(url.encoded_authority());
  const std::string_view rest = std::string_view(authority).substr(url.encoded_host().size());
  std::uint16_t port = default_port;
  if (rest.size() > 1) {
    const char* end = rest.data() + rest.size();
    const auto parsed = std::from_chars(rest.data() + 1, end, port);
    if (parsed.ec != std::errc() || parsed.ptr != end || port == 0) return std::nullopt;
  }
  return Endpoint{.host = host, .port = port};
}

bool url_has_scheme(const boost::urls::url_view& url, std::string_view scheme) {
  return equal_ignoring_case(std::string(url.scheme()), scheme);
}

[[noreturn]] void refuse_server_url(std::string_view text, const std::string& reason) {
  const bool may_hold_password = text.find('@') != std::string_view::npos;
  throw InvalidArgument("the server URL " + (may_hold_password ? "" : quote(text) + " ") + reason);
}

[[noreturn]] void refuse_proxy_url(const std::string& reason) {
  throw InvalidArgument("the proxy URL " + reason +
                        ". It should read like http://proxy.example:3128 or "
                        "socks5://user:password@proxy.example:1080, with any / ? # or % in the "
                        "password percent-encoded");
}

std::string decode_proxy_login_part(std::string_view text) {
  const auto encoded = boost::urls::make_pct_string_view(text);
  if (!encoded) refuse_proxy_url("has a stray % in its user or password");
  return encoded->decode();
}

/// Cuts "user:password@" out of `url`. People leave an @ in a password as it is, so the last
/// counts.
std::optional<ProxyUrl::Login> take_proxy_login(std::string& url) {
  const std::size_t slashes = url.find("://");
  const std::size_t at = url.rfind('@');
  if (slashes == std::string::npos || at == std::string::npos || at < slashes) return std::nullopt;
  const std::size_t start = slashes + 3;
  const std::string login = url.substr(start, at - start);
  url.erase(start, at + 1 - start);
  const std::size_t colon = login.find(':');
  return ProxyUrl::Login{.user = decode_proxy_login_part(login.substr(0, colon)),
                         .password = colon == std::string::npos
                                         ? ""
                                         : decode_proxy_login_part(login.substr(colon + 1))};
}

}  // namespace

std::string Endpoint::text() const {
  const bool ipv6 = host.find(':') != std::string::npos;
  return (ipv6 ? "[" + host + "]" : host) + ":" + std::to_string(port);
}

ServerUrl parse_server_url(std::string_view text) {
  const auto url = boost::urls::parse_uri(text);
  if (!url || !(url_has_scheme(*url, "http") || url_has_scheme(*url, "https"))) {
    refuse_server_url(text, "is not an http or https URL, such as https://cluster.example:6443");
  }
  if (url->has_userinfo()) {
    refuse_server_url(text, "holds a user or a password. Give them as credentials instead");
  }
  const bool tls = url_has_scheme(*url, "https");
  const auto endpoint = endpoint_of_url(*url, tls ? default_https_port : default_http_port);
  if (!endpoint) refuse_server_url(text, "needs a host, and a port from 1 to 65535");

  std::string prefix(url->encoded_path());
  while (prefix.ends_with('/')) prefix.pop_back();
  return {.endpoint = *endpoint,
          .tls = tls,
          .authority = url->port().empty() ? std::string(url->encoded_host()) : endpoint->text(),
          .path_prefix = std::move(prefix)};
}

ProxyUrl parse_proxy_url(std::string_view text) {
  std::string rest(text);
  ProxyUrl proxy{.login = take_proxy_login(rest)};
  const auto url = boost::urls::parse_uri(rest);
  if (!url) refuse_proxy_url("is malformed");

  std::uint16_t default_port = default_http_port;
  if (url_has_scheme(*url, "https")) {
    proxy.scheme = ProxyUrl::Scheme::https;
    default_port = default_https_port;
  } else if (url_has_scheme(*url, "socks5") || url_has_scheme(*url, "socks5h")) {
    proxy.scheme = ProxyUrl::Scheme::socks5;
    default_port = default_socks_port;
  } else if (!url_has_scheme(*url, "http")) {
    refuse_proxy_url("does not begin with http://, https:// or socks5://");
  }
  const auto endpoint = endpoint_of_url(*url, default_port);
  if (!endpoint) refuse_proxy_url("needs a host, and a port from 1 to 65535");
  proxy.endpoint = *endpoint;
  return proxy;
}

}  // namespace kubeloop::detail
