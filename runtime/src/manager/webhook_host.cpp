#include "manager/webhook_host.hpp"

#include "webhook/certificate_keeper.hpp"
#include "webhook/webhook_service.hpp"

namespace kubeloop::detail {

std::unique_ptr<WebhookListener> open_webhooks(ManagerCore& core, const Loop& loop,
                                               ClusterRuntime& home) {
  if (core.webhooks.empty()) return nullptr;
  const ManagerOptions& options = core.options;
  // A standby answers too, so these clients do not depend on the Lease.
  const auto make_client = [&home, loop, name = options.name](Middleware link) {
    return home.client(loop, name, ClusterRuntime::Writes::always, std::move(link));
  };
  std::shared_ptr<CertificateKeeper> keeper;
  if (options.webhooks.own_certificate && options.webhooks.address != "0") {
    keeper = std::make_shared<CertificateKeeper>(
        home.own_client(ClusterRuntime::Writes::always), core.webhooks,
        CertificateKeeperOptions{.operator_name = options.name,
                                 .authority_lifetime = options.webhooks.authority_lifetime,
                                 .metrics = core.metrics,
                                 .log = options.log});
  }
  const WebhookServiceOptions service{.make_client = make_client,
                                      .metrics = core.metrics,
                                      .log = options.log,
                                      .tracer = core.tracer};
  auto listener = WebhookListener::open(loop, serve_webhooks(core.webhooks, service),
                                        options.webhooks, std::move(keeper), options.log);
  if (listener) {
    core.readiness.add(WebhookListener::check_name, listener->readiness_check());
  } else if (options.webhooks.address.empty()) {
    options.log.warning(
        "the webhooks are not served. Set --webhook-cert-dir, --webhook-own-cert, or "
        "--webhook-bind-address=0.");
  }
  return listener;
}

}  // namespace kubeloop::detail
