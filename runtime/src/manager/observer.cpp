#include "manager/observer.hpp"

#include <boost/url/parse.hpp>

#include "base/version.hpp"
#include "controller/controller_probe.hpp"
#include "loop/loop_service.hpp"
#include "observe/bind_address.hpp"
#include "observe/endpoints.hpp"
#include "observe/process_metrics.hpp"
#include "observe/request_metrics.hpp"

namespace kubeloop::detail {
namespace {

void refresh_cache_metrics(const Metrics& metrics, const std::vector<Caches::Cache>& caches) {
  struct Sums {
    double objects = 0;
    double failures = 0;
    bool synced = true;
    std::map<std::string, std::size_t> bytes{};
  };
  // Several views of a kind are one series.
  std::map<MetricLabels, Sums> kinds;
  for (const Caches::Cache& cache : caches) {
    Sums& sums = kinds[{{"cluster", cache.view.cluster},
                        {"resource", cache.view.resource.qualified_plural()}}];
    sums.objects += static_cast<double>(cache.informer->store()->size());
    sums.failures += static_cast<double>(cache.informer->decode_failures());
    sums.synced = sums.synced && cache.informer->has_synced();
    const CacheMemory memory = cache.informer->memory();
    sums.bytes["packed"] += memory.packed;
    sums.bytes["dictionaries"] += memory.dictionaries;
    sums.bytes["decoded"] += memory.decoded;
  }
  for (const auto& [labels, sums] : kinds) {
    metrics.gauge("kubeloop_cache_objects", "Objects in the caches.", labels).set(sums.objects);
    metrics.gauge("kubeloop_cache_synced", "1 once the caches hold their first list.", labels)
        .set(sums.synced ? 1 : 0);
    const Counter failures = metrics.counter("kubeloop_cache_decode_failures_total",
                                             "Objects that did not fit their C++ type.", labels);
    failures.add(std::max(0.0, sums.failures - failures.value()));
    for (const auto& [part, bytes] : sums.bytes) {
      MetricLabels of_part = labels;
      of_part.emplace("part", part);
      metrics.gauge("kubeloop_cache_bytes", "Memory that cached objects take.", of_part)
          .set(static_cast<double>(bytes));
    }
  }
}

JsonObject describe_cache(const Caches::Cache& cache) {
  JsonObject objects;
  for (const EntryRef& entry : cache.informer->store()->entries()) {
    objects[entry->key().to_string()] =
        JsonObject{{"uid", entry->uid()}, {"resourceVersion", entry->resource_version()}};
  }
  return {{"name", cache.name()},
          {"apiVersion", cache.view.resource.api_version()},
          {"resource", cache.view.resource.plural},
          {"namespace", cache.namespace_},
          {"synced", cache.informer->has_synced()},
          {"failing", cache.informer->last_error().has_value()},
          {"objects", std::move(objects)}};
}

}  // namespace

Observer::Observer(const ManagerCore& core, Loop loop, const Caches& caches,
                   const Leadership& leadership)
    : core_(core), loop_(std::move(loop)), caches_(caches), leadership_(leadership) {}

// No task of the thread lets a failure out, so stopping does not throw.
Observer::~Observer() {
  if (thread_) thread_->stop();
}

void Observer::note_caches() {
  const std::scoped_lock lock(mutex_);
  const auto& all = caches_.all();
  for (std::size_t index = 0; index < all.size(); ++index) {
    if (index == known_caches_.size()) known_caches_.push_back(all[index]);
    known_caches_[index].required = all[index].required;
  }
}

void Observer::start() {
  on_scrape_ = core_.metrics.on_scrape([this] { refresh_metrics(); });
  const ObserveOptions& options = core_.options.observe;
  const bool has_metrics = parse_bind_address(options.metrics_address).has_value();
  if (options.debug_endpoint && !has_metrics) {
    throw InvalidArgument(
        "the debug endpoint is served beside /metrics, which is off. Set --metrics-bind-address.");
  }
  const bool listens = has_metrics || parse_bind_address(options.health_address).has_value();
  const bool looks = options.blocked_loop_warning > Duration::zero() &&
                     !LoopService::of(loop_.executor()).is_manual();
  if (!listens && !looks) return;

  LoopThread& thread = thread_.emplace();
  if (looks) thread.spawn(look_for_blocks());
  if (!listens) return;
  const auto make_client = [&] {
    return Client(thread.loop(), core_.clusters.at("")(thread.loop()),
                  {.user_agent = core_.options.name + " kubeloop/" KUBELOOP_VERSION,
                   .qps = 20,
                   .log = core_.options.log});
  };
  EndpointContent content{.metrics = core_.metrics,
                          .health = core_.health,
                          .readiness = core_.readiness,
                          .debug = {{"/debug/controllers", [this] { return controllers_page(); }},
                                    {"/debug/caches", [this] { return caches_page(); }}},
                          .client = make_client};
  content.readiness.add(caches_check, [this] { check_caches(); });
  endpoints_ =
      std::make_unique<Endpoints>(thread.loop(), options, std::move(content), core_.options.log);
  thread.spawn(serve());
}

Task<> Observer::serve() {
  try {
    co_await endpoints_->run();
  } catch (const std::exception& error) {
    if (is_cancellation(std::current_exception())) throw;
    core_.options.log.error("the endpoints have failed", {{"error", error.what()}});
  }
}

Task<> Observer::look_for_blocks() {
  while (true) {
    co_await sleep_for(core_.options.observe.blocked_loop_warning /
                       ControllerProbe::looks_per_limit);
    for (const ControllerPlan& plan : core_.controllers)
      plan.loops.front().probe->look_for_blocks();
  }
}

void Observer::check_caches() const {
  std::string waiting;
  const std::scoped_lock lock(mutex_);
  for (const Caches::Cache& cache : known_caches_) {
    if (cache.is_ready()) continue;
    if (!waiting.empty()) waiting += "; ";
    waiting += cache.name() + " has not synced: " + caches_.problem_of(cache);
  }
  if (!waiting.empty()) throw Error(waiting);
}

void Observer::refresh_metrics() const {
  refresh_process_metrics(core_.metrics);
  if (core_.options.observe.debug_endpoint) refresh_heap_metrics(core_.metrics);
  if (core_.options.leader_elect) {
    core_.metrics
        .gauge("leader_election_master_status", "1 for the leader, and 0 for a standby.",
               {{"name", election_of(core_.options).name}})
        .set(leadership_.holds_lease() ? 1 : 0);
  }
  for (const ControllerPlan& plan : core_.controllers) {
    plan.loops.front().probe->queue().refresh(loop_.now());
  }
  const std::scoped_lock lock(mutex_);
  refresh_cache_metrics(core_.metrics, known_caches_);
}

std::string Observer::controllers_page() const {
  JsonArray controllers;
  for (const ControllerPlan& plan : core_.controllers) {
    controllers.push_back(plan.loops.front().probe->describe(loop_.now()));
  }
  return write_pretty_json(JsonObject{{"controllers", std::move(controllers)}}) + '\n';
}

std::string Observer::caches_page() const {
  // The caches' loop must not wait for a long page.
  std::unique_lock lock(mutex_);
  const std::vector<Caches::Cache> known = known_caches_;
  lock.unlock();
  JsonArray caches;
  for (const Caches::Cache& cache : known) caches.push_back(describe_cache(cache));
  return write_pretty_json(JsonObject{{"caches", std::move(caches)}}) + '\n';
}

std::vector<Permission> permissions_for(const ObserveOptions& options) {
  if (!options.metrics_secure || !parse_bind_address(options.metrics_address)) return {};
  return {{"authentication.k8s.io", "tokenreviews", {"create"}},
          {"authorization.k8s.io", "subjectaccessreviews", {"create"}}};
}

TransportFactory with_request_metrics(TransportFactory transport, Metrics metrics,
                                      const std::string& server) {
  const auto url = boost::urls::parse_uri(server);
  return [transport = std::move(transport), metrics = std::move(metrics),
          host = url ? std::string(url->encoded_host_and_port()) : ""](const Loop& loop) {
    return count_requests(metrics, host, transport(loop));
  };
}

}  // namespace kubeloop::detail
