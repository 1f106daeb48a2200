#include "subjects.hpp"

#include <malloc.h>

#include <cstdint>
#include <cstdlib>
#include <functional>
#include <iostream>
#include <kubeloop/api/core/v1.hpp>
#include <kubeloop/cache/informer.hpp>
#include <kubeloop/config/kubeconfig.hpp>
#include <kubeloop/object/duration_text.hpp>
#include <kubeloop/operator.hpp>
#include <map>
#include <memory>
#include <thread>
#include <vector>

#include "replay_server.hpp"
#include "tally.hpp"

namespace kubeloop::bench {

struct RouteRule {
  std::string path{};
  std::string service{};
  std::int32_t port{};
  std::int32_t weight{};
  std::map<std::string, std::string> headers{};
};
struct RouteSpec {
  std::vector<std::string> hosts{};
  std::vector<RouteRule> rules{};
};
struct Route {
  ObjectMeta metadata{};
  RouteSpec spec{};
};
KUBELOOP_FIELDS(RouteRule, path, service, port, weight, headers)
KUBELOOP_FIELDS(RouteSpec, hosts, rules)
KUBELOOP_RESOURCE(Route, "bench.example.com", "v1", "routes")

namespace {

namespace core = api::core::v1;

constexpr const char* any_port = "127.0.0.1:0";

std::int64_t live_heap() {
  const auto heap = mallinfo2();
  return static_cast<std::int64_t>(heap.uordblks + heap.hblkhd);
}

std::shared_ptr<Tally> start_answering(std::function<void(JsonObject&)> add_details = {}) {
  auto tally = std::make_shared<Tally>();
  std::thread([tally, details = std::move(add_details)] {
    for (std::uint64_t goal = 0; std::cin >> goal;) {
      JsonObject report = tally->wait_for(goal);
      if (details) details(report);
      std::cout << "report " << write_json(report) << '\n' << std::flush;
    }
    std::_Exit(0);
  }).detach();
  return tally;
}

template <Resource T>
Task<> cache_kind(std::string namespace_name,
                  std::function<void(const Informer<T>&)> add_indexes = {}) {
  const Client client(co_await this_loop(), load_config());
  const std::int64_t heap_before = live_heap();
  const Informer<T> informer(client.resource<T>(std::move(namespace_name)));
  if (add_indexes) add_indexes(informer);
  const auto tally = start_answering([informer, heap_before](JsonObject& report) {
    report["heap"] = live_heap() - heap_before;
    report["undecodable"] = informer.decode_failures();
  });
  const auto counting = informer.on_change([&tally](const Change<T>&) { tally->add(); });
  co_await informer.run();
}

struct PodReaderOptions {
  int loops = 1;
  int rounds = 1;
  bool delays = false;
};

class PodReader : public Reconciler<core::Pod> {
 public:
  PodReader(std::shared_ptr<Tally> tally, PodReaderOptions options)
      : tally_(std::move(tally)), options_(options) {}

  Task<Result> reconcile(const core::Pod& pod, Context& context) override {
    if (options_.delays && context.triggers().front().cause == Trigger::Cause::updated)
      tally_->add_delay(age_of_update(pod.metadata.resource_version));
    for (int round = 0; round < options_.rounds; ++round) {
      for (const char letter : pod.spec.containers.at(0).image)
        digest_ = digest_ * 31 + static_cast<unsigned char>(letter);
    }
    tally_->add();
    co_return Result::done();
  }

 private:
  std::shared_ptr<Tally> tally_;
  PodReaderOptions options_;
  /// Volatile, so that the work cannot be optimised away.
  volatile std::uint64_t digest_ = 0;
};

class SecretOwner : public Reconciler<core::ConfigMap> {
 public:
  explicit SecretOwner(std::shared_ptr<Tally> tally) : tally_(std::move(tally)) {}

  void setup(Setup& setup) override {
    setup.owns<core::Secret>();
    setup.concurrency(16);
  }

  Task<Result> reconcile(const core::ConfigMap& source, Context& context) override {
    const auto secret = co_await context.apply_owned(
        core::Secret{.metadata = {.name = source.metadata.name}, .data = source.data});
    if (secret.outcome == ApplyOutcome::unchanged) tally_->add();
    co_return Result::done();
  }

 private:
  std::shared_ptr<Tally> tally_;
};

/// A timer stands for the system outside, so that it has no limit of its own.
class RouteCaller : public Reconciler<Route> {
  void setup(Setup& setup) override {
    setup.shard_by_key();
    setup.owns<core::ConfigMap>();
    setup.references<core::Secret>([](const Route& /*route*/) { return "call"; });
    setup.concurrency(16);
    setup.on_key_moved([this](const ObjectKey& key) { called_for_.erase(key); });
    calls_ = setup.metrics().counter("bench_calls_total", "Calls that Routes have made.");
  }

  Task<Result> reconcile(const Route& /*route*/, Context& context) override {
    const auto call = co_await context.get<core::Secret>("call");
    const auto children = co_await context.owned<core::ConfigMap>();
    if (children.size() != 1 || (*children.begin())->data.empty()) throw Error("it has no child");
    if (called_for_[context.key()] == call->metadata.resource_version) co_return Result::done();
    co_await sleep_for(parse_duration(call->data.at("takes")));
    called_for_[context.key()] = call->metadata.resource_version;
    calls_.add();
    co_return Result::done();
  }

  /// The version of the Secret for which each Route has called.
  std::map<ObjectKey, std::string> called_for_;
  Counter calls_;
};

}  // namespace

Task<> cache_objects(std::string plural, std::string namespace_name) {
  if (plural == "pods") return cache_kind<core::Pod>(std::move(namespace_name));
  if (plural == "indexed-pods") {
    return cache_kind<core::Pod>(std::move(namespace_name), [](const Informer<core::Pod>& pods) {
      pods.add_index("node", FieldPath(&core::Pod::spec, &core::PodSpec::node_name));
    });
  }
  if (plural == "secrets") return cache_kind<core::Secret>(std::move(namespace_name));
  if (plural == "routes") return cache_kind<Route>(std::move(namespace_name));
  throw InvalidArgument("cannot cache " + plural + ": name pods, indexed-pods, secrets or routes");
}

int read_pods(int argc, const char* const* argv) {
  PodReaderOptions options;
  const auto add_flags = [&options](Flags& flags) {
    flags.add("--loops", options.loops, "How many threads reconcile");
    flags.add("--rounds", options.rounds, "How often a reconcile hashes the Pod's image");
    flags.add("--delays", options.delays, "Report how old the replaying server's updates are");
  };
  const auto configure = [&options](Manager& manager) {
    const auto tally = start_answering();
    manager.add_per_core([=] { return std::make_unique<PodReader>(tally, options); },
                         static_cast<unsigned>(options.loops));
  };
  return run_operator(argc, argv, configure,
                      {.flags = add_flags, .manager = {.observe = {.health_address = any_port}}});
}

int own_secrets(int argc, const char* const* argv) {
  return run_operator(argc, argv,
                      [](Manager& manager) { manager.add<SecretOwner>(start_answering()); },
                      {.manager = {.observe = {.health_address = any_port}}});
}

int call_routes(int argc, const char* const* argv) {
  const auto configure = [](Manager& manager) {
    start_answering();
    manager.add<RouteCaller>();
  };
  return run_operator(argc, argv, configure,
                      {.manager = {.observe = {.health_address = any_port}}});
}

}  // namespace kubeloop::bench
