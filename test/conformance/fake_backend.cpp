#include <kubeloop/fake/api_server.hpp>
#include <kubeloop/loop/manual_loop.hpp>
#include <kubeloop/loop/timeout.hpp>

#include "conformance/backend.hpp"
#include "support/eventually.hpp"

namespace kubeloop::conformance {
namespace {

class FakeBackend final : public Backend {
 public:
  RoundTripper& round_tripper() override { return server_; }
  void run(Task<> task) override { manual_.run(with_timeout(test::patience, std::move(task))); }
  /// The fake finishes all that a request sets off before it answers, so there is nothing to wait
  /// for.
  bool eventually(const std::function<bool()>& condition) override { return condition(); }
  void compact(const std::string& /*latest*/) override { server_.compact(); }
  void notice_new_kinds() override {}
  HostedWebhook host(std::shared_ptr<RoundTripper> webhook) override {
    webhook_ = std::move(webhook);
    return {.url = "https://webhook.test", .ca_pem = "none"};
  }

 private:
  ManualLoop manual_;
  std::shared_ptr<RoundTripper> webhook_;
  fake::ApiServer server_{manual_.loop(),
                          {.connect_webhook = [this](const auto&) { return webhook_; }}};
};

}  // namespace

std::unique_ptr<Backend> make_fake_backend() { return std::make_unique<FakeBackend>(); }

}  // namespace kubeloop::conformance
