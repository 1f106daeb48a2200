#include <algorithm>
#include <kubeloop/http/transport.hpp>

#include "base/ascii.hpp"
#include "base/quote.hpp"
#include "http/connection_pool.hpp"
#include "http/gzip_body.hpp"
#include "http/http1_wire.hpp"
#include "http/web_socket_handshake.hpp"

namespace kubeloop {
namespace detail {
namespace {

void check_request_target(std::string_view target) {
  const auto allowed = [](char letter) { return letter > ' ' && letter < 0x7f && letter != '#'; };
  if (!target.starts_with('/') || !std::ranges::all_of(target, allowed)) {
    throw InvalidArgument("cannot request " + quote(target) +
                          ": a target must begin with / and be percent-encoded");
  }
}

bool may_resend(HttpMethod method, const Unanswered& error) {
  return error.fate() == Unanswered::Fate::unprocessed || method == HttpMethod::get ||
         method == HttpMethod::head || method == HttpMethod::options;
}

void inflate_if_gzip(HttpResponse& response) {
  if (!equal_ignoring_case(response.headers.get("Content-Encoding").value_or(""), "gzip")) return;
  response.headers.erase("Content-Encoding");
  response.headers.erase("Content-Length");
  response.body = make_gzip_body(std::move(response.body));
}

class PooledTransport final : public Transport {
 public:
  PooledTransport(Loop loop, TransportOptions options)
      : pool_(std::move(loop), std::make_shared<const Dialer>(std::move(options))) {}

  Task<HttpResponse> round_trip(HttpRequest request) override {
    check_request_target(request.target);
    request.headers = end_to_end_headers(request.headers);
    pool_.dialer()->address(request);
    if (!request.websocket_protocols.empty()) co_return co_await upgrade(std::move(request));

    const bool gzip = options().compression && !request.headers.get("Accept-Encoding");
    if (gzip) request.headers.add("Accept-Encoding", "gzip");
    HttpResponse response = co_await send(std::make_shared<const HttpRequest>(std::move(request)));
    if (gzip) inflate_if_gzip(response);
    co_return response;
  }

  void set_identity(TlsIdentity identity) override {
    if (identity == options().tls.identity) return;
    TransportOptions changed = options();
    changed.tls.identity = std::move(identity);
    pool_.set_dialer(std::make_shared<const Dialer>(std::move(changed)));
    pool_.abort_all("the connection was closed because the client certificate changed");
  }

  void set_ca(std::string ca_pem) override {
    if (ca_pem == options().tls.ca_pem) return;
    // A file that is caught half-written must not widen the trust to the system's roots.
    if (ca_pem.empty()) throw InvalidArgument("the new certificate authority data is empty");
    TransportOptions changed = options();
    changed.tls.ca_pem = std::move(ca_pem);
    pool_.set_dialer(std::make_shared<const Dialer>(std::move(changed)));
    pool_.retire_all();
  }

 private:
  [[nodiscard]] const TransportOptions& options() const { return pool_.dialer()->options(); }

  Task<HttpResponse> send(std::shared_ptr<const HttpRequest> request) {
    constexpr unsigned max_resends = 6;
    for (unsigned resends = 0;; ++resends) {
      try {
        const auto connection = co_await pool_.acquire();
        if (request->before_send) request->before_send();
        co_return co_await connection->round_trip(request);
      } catch (const Unanswered& error) {
        // Whatever killed one connection has probably killed those that lay idle beside it.
        if (error.fate() == Unanswered::Fate::unknown) pool_.retire_idle();
        if (resends == max_resends || !may_resend(request->method, error)) throw;
        options().logger.debug("sending a request again", {{"reason", error.what()}});
      }
      if (resends > 0) co_await sleep_for(std::chrono::milliseconds(10U << resends));
    }
  }

  Task<HttpResponse> upgrade(HttpRequest request) {
    check_web_socket_request(request);
    const auto dialer = pool_.dialer();
    auto stream = co_await dialer->dial_for_upgrade();
    if (request.before_send) request.before_send();
    co_return co_await request_web_socket(std::move(stream), std::move(request), dialer->peer(),
                                          dialer->pings());
  }

  ConnectionPool pool_;
};

}  // namespace
}  // namespace detail

std::shared_ptr<Transport> make_transport(Loop loop, TransportOptions options) {
  return std::make_shared<detail::PooledTransport>(std::move(loop), std::move(options));
}

}  // namespace kubeloop
