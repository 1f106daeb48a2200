#include "cluster/cluster_runtime.hpp"

#include <algorithm>
#include <kubeloop/loop/task_group.hpp>
#include <kubeloop/loop/timeout.hpp>

#include <boost/url/parse.hpp>

#include "base/version.hpp"
#include "observe/request_metrics.hpp"

namespace kubeloop::detail {
namespace {

constexpr Duration last_events_limit = std::chrono::seconds(2);

}  // namespace

std::shared_ptr<RoundTripper> counted_transport(const ClusterAddress& address, const Loop& loop,
                                                const Metrics& metrics) {
  const auto url = boost::urls::parse_uri(address.server);
  return observe_api_requests(loop, metrics, url ? std::string(url->encoded_host_and_port()) : "",
                              address.transport(loop));
}

ClusterRuntime::ClusterRuntime(Loop loop, std::string name, ClusterAddress address,
                               const ClusterSettings& settings, Metrics metrics)
    : loop_(std::move(loop)),
      name_(std::move(name)),
      address_(std::move(address)),
      settings_(settings),
      metrics_(std::move(metrics)),
      log_(name_.empty() ? settings.log : settings.log.with({{"cluster", name_}})),
      client_(client(loop_, settings.operator_name, Writes::always)),
      fenced_client_(client(loop_, settings.operator_name, Writes::fenced)),
      caches_(name_, settings.operator_name, log_),
      events_(std::make_shared<EventRecorder>(
          fenced_client_, EventRecorderOptions{.component = settings.operator_name,
                                               .instance = settings.instance})) {}

Task<> ClusterRuntime::run() { return run_all(caches_.run(), events_->run()); }

Client ClusterRuntime::client(const Loop& loop, const std::string& field_manager, Writes writes,
                              Middleware first) {
  auto shared =
      std::ranges::find(transports_, loop.executor(), &decltype(transports_)::value_type::first);
  if (shared == transports_.end()) {
    shared = transports_.insert(transports_.end(),
                                {loop.executor(), counted_transport(address_, loop, metrics_)});
  }
  ClientOptions options = settings_.client;
  options.field_manager = field_manager;
  options.log = log_;
  if (options.user_agent.empty()) {
    options.user_agent = settings_.operator_name + " kubeloop/" KUBELOOP_VERSION;
  }
  if (first) options.middleware.insert(options.middleware.begin(), std::move(first));
  if (writes == Writes::fenced && settings_.fence) options.middleware.push_back(settings_.fence);
  return {loop, shared->second, std::move(options)};
}

void ClusterRuntime::record(EventSubject subject, EventType type, std::string reason,
                            std::string message) const {
  loop_.post([recorder = std::weak_ptr(events_), subject = std::move(subject), type,
              reason = std::move(reason), message = std::move(message)] {
    if (const auto events = recorder.lock()) events->record(subject, type, reason, message);
  });
}

Task<> ClusterRuntime::flush_events() {
  try {
    if (!events_->is_idle()) co_await with_timeout(last_events_limit, events_->flush());
  } catch (const TimeoutError&) {
    log_.warning("some Events could not be written before the end");
  }
}

}  // namespace kubeloop::detail
