#include <kubeloop/http/server.hpp>
#include <kubeloop/http/transport.hpp>
#include <kubeloop/loop/loop_thread.hpp>
#include <kubeloop/loop/timeout.hpp>

#include "conformance/backend.hpp"
#include "support/certificates.hpp"
#include "support/control_plane.hpp"

namespace kubeloop::conformance {
namespace {

class RealBackend final : public Backend, RoundTripper {
 public:
  RealBackend()
      : authorization_("Bearer " + plane_.admin_token()),
        transport_(
            make_transport(thread_.loop(), {.server = plane_.server(),
                                            .tls = {.ca_pem = test::read_file(plane_.ca_file())},
                                            .http_version = HttpVersion::http1})) {}
  ~RealBackend() override {
    run(disconnect());
    thread_.stop();
  }

  RoundTripper& round_tripper() override { return *this; }
  void run(Task<> task) override { thread_.run(with_timeout(test::patience, std::move(task))); }
  bool eventually(const std::function<bool()>& condition) override {
    return test::eventually(condition);
  }
  void compact(const std::string& latest) override { plane_.compact(latest); }
  void notice_new_kinds() override { plane_.restart_controllers(); }
  HostedWebhook host(std::shared_ptr<RoundTripper> webhook) override {
    const test::CertificateAuthority authority;
    run(serve(std::move(webhook), authority.server()));
    return {.url = webhook_server_->url(), .ca_pem = authority.pem()};
  }

 private:
  Task<HttpResponse> round_trip(HttpRequest request) override {
    request.headers.set("Authorization", authorization_);
    for (;;) {
      HttpResponse response = co_await transport_->round_trip(request);
      // The server sheds requests for a resource while it fills that resource's cache.
      if (response.status != 429) co_return response;
      co_await sleep_for(std::chrono::milliseconds(200));
    }
  }

  Task<> serve(std::shared_ptr<RoundTripper> webhook, TlsIdentity identity) {
    webhook_server_.emplace(thread_.loop(), std::move(webhook),
                            HttpServerOptions{.identity = std::move(identity)});
    thread_.spawn(webhook_server_->run());
    co_return;
  }

  Task<> disconnect() {
    transport_.reset();
    co_return;
  }

  test::ControlPlane& plane_ = test::shared_control_plane();
  LoopThread thread_;
  std::string authorization_;
  std::shared_ptr<Transport> transport_;
  std::optional<HttpServer> webhook_server_;
};

}  // namespace

std::unique_ptr<Backend> make_real_backend() { return std::make_unique<RealBackend>(); }

}  // namespace kubeloop::conformance
