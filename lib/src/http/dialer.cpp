#include "http/dialer.hpp"

#include <kubeloop/loop/timeout.hpp>

#include "http/proxy_tunnel.hpp"
#include "http/tcp.hpp"

namespace kubeloop::detail {
namespace {

/// Runs one step of a dial. Whatever goes wrong there, no request has been sent.
template <class T>
Task<T> dial_step(std::string what, Duration limit, Task<T> step) {
  try {
    co_return co_await with_timeout(limit, std::move(step));
  } catch (const TransportError& error) {
    const bool lost = error.cause() == TransportError::Cause::interrupted;
    throw TransportError(lost ? TransportError::Cause::unreachable : error.cause(),
                         what + ": " + error.what());
  } catch (const TimeoutError& error) {
    throw TransportError(TransportError::Cause::unreachable, what + ": " + error.what());
  }
}

void check_transport_durations(const TransportOptions& options) {
  for (const Duration duration : {options.connect_timeout, options.handshake_timeout,
                                  options.ping_interval, options.ping_timeout}) {
    if (duration <= Duration::zero()) {
      throw InvalidArgument(
          "a transport's connect, handshake and ping durations must be positive. For no limit, "
          "use kubeloop::forever");
    }
  }
}

}  // namespace

Dialer::Dialer(TransportOptions options)
    : options_(std::move(options)),
      server_(parse_server_url(options_.server)),
      peer_(server_.endpoint.text()) {
  check_transport_durations(options_);
  if (server_.tls) server_tls_ = TlsContext::for_client(options_.tls);
  if (options_.proxy_url.empty()) return;
  const ProxyUrl& proxy = proxy_.emplace(parse_proxy_url(options_.proxy_url));
  if (proxy.scheme == ProxyUrl::Scheme::https) {
    proxy_tls_ = TlsContext::for_proxy_client(options_.tls);
  }
  peer_ += " (through the proxy " + proxy.endpoint.text() + ")";
}

bool Dialer::offers_http2() const {
  return server_.tls && options_.http_version == HttpVersion::automatic;
}

PingPolicy Dialer::pings() const {
  return {.interval = options_.ping_interval, .timeout = options_.ping_timeout};
}

bool Dialer::proxy_forwards() const {
  return proxy_ && proxy_->scheme != ProxyUrl::Scheme::socks5 && !server_.tls;
}

void Dialer::address(HttpRequest& request) const {
  if (!request.headers.get("Host")) request.headers.add("Host", server_.authority);
  request.target.insert(0, server_.path_prefix);
  if (!proxy_forwards() || !request.websocket_protocols.empty()) return;
  request.target.insert(0, "http://" + server_.authority);
  if (proxy_ && proxy_->login) {
    request.headers.set("Proxy-Authorization", proxy_authorization(*proxy_->login));
  }
}

Task<std::unique_ptr<ByteStream>> Dialer::reach(bool tunnel) const {
  if (!proxy_) co_return co_await connect_tcp(server_.endpoint);
  const ProxyUrl& proxy = *proxy_;
  std::unique_ptr<ByteStream> stream;
  try {
    stream = co_await connect_tcp(proxy.endpoint);
    if (proxy_tls_) {
      auto secured =
          co_await connect_tls(std::move(stream), *proxy_tls_, proxy.endpoint.host, false);
      stream = std::move(secured.stream);
    }
  } catch (const TransportError& error) {
    throw TransportError(error.cause(), std::string("the proxy is not usable: ") + error.what());
  }
  if (tunnel) co_return co_await open_tunnel(std::move(stream), proxy, server_.endpoint);
  co_return stream;
}

Task<SecuredStream> Dialer::open(bool for_upgrade) const {
  auto stream = co_await dial_step("cannot connect to " + peer_, options_.connect_timeout,
                                   reach(for_upgrade || !proxy_forwards()));
  if (!server_tls_) co_return SecuredStream{.stream = std::move(stream)};
  const std::string& name = options_.tls.server_name;
  co_return co_await dial_step(
      "the TLS handshake with " + peer_ + " failed", options_.handshake_timeout,
      connect_tls(std::move(stream), *server_tls_, name.empty() ? server_.endpoint.host : name,
                  offers_http2() && !for_upgrade));
}

Task<Dialer::Dialed> Dialer::dial() const {
  SecuredStream opened = co_await open(false);
  Dialed dialed{.http2 = opened.http2};
  if (opened.http2) {
    dialed.connection =
        co_await dial_step("cannot start HTTP/2 with " + peer_, options_.handshake_timeout,
                           open_http2_connection(std::move(opened.stream), peer_, pings()));
  } else {
    const Loop loop = co_await this_loop();
    dialed.connection = make_http1_connection(loop, std::move(opened.stream), peer_);
  }
  options_.logger.debug("connected",
                        {{"server", peer_}, {"protocol", opened.http2 ? "HTTP/2" : "HTTP/1.1"}});
  co_return dialed;
}

Task<std::unique_ptr<ByteStream>> Dialer::dial_for_upgrade() const {
  SecuredStream opened = co_await open(true);
  co_return std::move(opened.stream);
}

}  // namespace kubeloop::detail
