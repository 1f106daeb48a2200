#pragma once

#include <functional>
#include <kubeloop/client/client.hpp>
#include <kubeloop/loop/signal.hpp>
#include <kubeloop/observe/metrics.hpp>
#include <map>
#include <memory>

#include "webhook/ca_bundles.hpp"
#include "webhook/certificate_plan.hpp"
#include "webhook/server_calendar.hpp"
#include "webhook/webhook_names.hpp"

namespace kubeloop::detail {

struct CertificateKeeperOptions {
  std::string operator_name{};
  Duration authority_lifetime{};
  Metrics metrics{};
  Logger log{};
};

/// Carries out a CertificatePlan, in the client's default namespace. It needs no file, no cache and
/// no Lease. Each of its writes is a conflict unless the object is still as it was read.
class CertificateKeeper {
 public:
  using Serve = std::function<void(const TlsIdentity&)>;

  /// Throws InvalidArgument.
  CertificateKeeper(Client client, const WebhookSet& webhooks,
                    const CertificateKeeperOptions& options);

  /// Gives each new certificate to `serve`, until it is cancelled. Failures are logged and retried.
  Task<> run(Serve serve);
  /// Fails unless the API server trusts the last of those. For any thread, and any time.
  [[nodiscard]] std::function<void()> readiness_check() const;

 private:
  struct Trouble;
  /// What one look at all the objects came to.
  struct Round {
    bool wrote = false;
    bool failed = false;
  };

  Task<> keep(Serve serve);
  /// Events only prompt a round, which reads afresh.
  Task<> watch(ApiResource resource, ObjectKey key);
  Task<> keep_secret();
  Task<> keep_holder(std::size_t index);
  Task<> keep_certificate(const Serve& serve);
  /// Logs a failure unless it is the same as the last of that `aim`.
  Task<> attempt(std::string aim, Task<> step);
  void note_secret(const DynamicObject& secret);
  std::vector<PlacedBundle> note_holder(std::size_t index, const Ref<DynamicObject>& holder);
  void note_news();
  [[nodiscard]] CertificatePlan::Now now() const;

  Client client_;
  std::shared_ptr<ServerCalendar> calendar_;
  WebhookNames names_;
  std::vector<BundleHolder> holders_;
  CertificatePlan plan_;
  Logger log_;
  Gauge expiry_;
  std::shared_ptr<Trouble> trouble_;
  std::map<std::string, std::string> reported_;
  Round round_;
  bool has_news_ = false;
  Signal news_;
};

}  // namespace kubeloop::detail
