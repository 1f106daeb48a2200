// Jobs whose cost could grow by the square, each at one and at ten times a size.
#include <benchmark/benchmark.h>

#include <cstdlib>
#include <kubeloop/api/core/v1.hpp>
#include <kubeloop/cache/indexer.hpp>
#include <kubeloop/harness/cluster.hpp>
#include <kubeloop/object/extract.hpp>
#include <kubeloop/object/patch.hpp>
#include <kubeloop/operator.hpp>

#include "controller/apply_comparison.hpp"
#include "controller/echoes.hpp"
#include "object/field_set.hpp"

namespace kubeloop::bench::growth {
namespace {

using api::core::v1::ConfigMap;
using api::core::v1::Service;
using detail::FieldSet;
using namespace std::chrono_literals;

/// 20 or KUBELOOP_GROWTH, times the benchmark's argument.
int size_in(const benchmark::State& state) {
  const char* asked = std::getenv("KUBELOOP_GROWTH");  // NOLINT(concurrency-mt-unsafe)
  return (asked != nullptr ? std::stoi(asked) : 20) * static_cast<int>(state.range(0));
}

std::string numbered(int number) { return "n" + std::to_string(number); }

void require(benchmark::State& state, bool holds) {
  if (!holds) state.SkipWithError("the job was not done");
}

using Labels = std::map<std::string, std::string>;

/// One list for each object, as a restart makes whose reconciles list.
void list_each(benchmark::State& state, Labels (*labels_of)(int)) {
  const Indexer<ConfigMap> store;
  std::vector<CacheFilter> filters;
  for (int index = 0; index < size_in(state); ++index) {
    store.put(
        {.metadata = {.name = numbered(index), .namespace_ = "web", .labels = labels_of(index)}});
    filters.push_back({.namespace_ = "web", .labels = labels_of(index)});
  }
  while (state.KeepRunning()) {
    for (const CacheFilter& filter : filters) require(state, store.list(filter).size() == 1);
  }
}

void growth_labels(benchmark::State& state) {
  list_each(state, [](int index) { return Labels{{"app", "db"}, {"instance", numbered(index)}}; });
}

void growth_label_keys(benchmark::State& state) {
  list_each(state, [](int index) { return Labels{{numbered(index), "yes"}}; });
}

/// Ten ConfigMaps in each of a twentieth as many namespaces, which one reconcile lists each second.
class Namespaces {
 public:
  explicit Namespaces(int size) : count_(std::max(size / 20, 1)), cluster(options()) {
    for (int index = 0; index < 10 * count_; ++index) {
      cluster.create(
          ConfigMap{.metadata = {.name = numbered(index), .namespace_ = numbered(index / 10)}});
    }
    cluster.create(api::core::v1::Secret{.metadata = {.name = "a", .namespace_ = numbered(0)}});
    cluster.add<Counter>(&seen_);
    cluster.settle();
  }

  bool has_listed_all() { return std::cmp_equal(std::exchange(seen_, 0), 10 * count_); }

 private:
  class Counter final : public Reconciler<api::core::v1::Secret> {
   public:
    explicit Counter(std::size_t* seen) : seen_(seen) {}

   private:
    void setup(Setup& setup) override { setup.reads<ConfigMap>(); }
    Task<Result> reconcile(const api::core::v1::Secret& /*secret*/, Context& context) override {
      *seen_ = (co_await context.list<ConfigMap>({.all_namespaces = true})).size();
      co_return Result::after(1s);
    }

    std::size_t* seen_;
  };

  [[nodiscard]] fake::ClusterOptions options() const {
    fake::ClusterOptions made{.enforce_permissions = false, .manager = {.log = Logger(nullptr)}};
    for (int index = 0; index < count_; ++index) made.manager.namespaces.push_back(numbered(index));
    return made;
  }

  int count_;
  std::size_t seen_ = 0;

 public:
  fake::Cluster cluster;
};

void growth_namespaces(benchmark::State& state) {
  Namespaces many(size_in(state));
  while (state.KeepRunning()) {
    many.cluster.advance(1s);
    require(state, many.has_listed_all());
  }
}

void growth_start(benchmark::State& state) {
  Namespaces many(size_in(state));
  while (state.KeepRunning()) {
    many.cluster.restart();
    many.cluster.settle();
    require(state, many.has_listed_all());
  }
}

struct Member {
  std::string name{};
  std::int32_t round{};
};
struct TroopStatus {
  std::vector<Member> members{};
};
struct Troop {
  ObjectMeta metadata{};
  TroopStatus status{};
};
KUBELOOP_FIELDS(Member, name, round)
KUBELOOP_FIELDS(TroopStatus, members)
KUBELOOP_RESOURCE(Troop, "bench.example.com", "v1", "troops")

class TroopReconciler final : public Reconciler<Troop> {
  void setup(Setup& /*setup*/) override {}
  Task<Result> reconcile(const Troop& /*troop*/, Context& context) override {
    co_await sleep_for(2s);
    ++context.status().members[0].round;
    co_return Result::done();
  }
};

/// A reconcile changes one item of its status while someone else changes another.
void growth_status(benchmark::State& state) {
  fake::Cluster cluster({.manager = {.log = Logger(nullptr)}});
  cluster.create(Troop{.metadata = {.name = "a"}});
  cluster.edit<Troop>("a", [size = size_in(state)](Troop& troop) {
    for (int index = 0; index < size; ++index) troop.status.members.push_back({numbered(index)});
  });
  cluster.add<TroopReconciler>();
  cluster.advance(1s);
  while (state.KeepRunning()) {
    cluster.edit<Troop>("a", [](Troop& troop) { ++troop.status.members[1].round; });
    cluster.advance(2s);
  }
  const auto members = cluster.get<Troop>("a").status.members;
  require(state, members[0].round == state.iterations() && members[1].round == state.iterations());
}

/// As a manager has applied it, but for the ports whose number `stride` does not divide.
Service applied_service(int ports, int stride = 1) {
  Service service{.metadata = {.name = "a"}};
  JsonObject owned;
  for (int port = 1; port <= ports; ++port) {
    service.spec.ports.push_back({.protocol = "TCP", .port = port});
    if (port % stride != 0) continue;
    owned[FieldSet::keys_step({{"port", port}, {"protocol", "TCP"}})] =
        parse_json(R"({".":{},"f:port":{},"f:protocol":{}})");
  }
  const Json fields = JsonObject{{"f:spec", JsonObject{{"f:ports", owned}}}};
  service.metadata.managed_fields.push_back(
      {.manager = "bench", .operation = "Apply", .fields_v1 = RawJson::from_value(fields)});
  return service;
}

Json fields_of(const Service& service) {
  return service.metadata.managed_fields[0].fields_v1->parse();
}

void growth_apply(benchmark::State& state) {
  const Service service = applied_service(size_in(state));
  const Json configuration = extract(service, "bench").to_json();
  const Json live = to_json(service);
  const Json owned = fields_of(service);
  while (state.KeepRunning()) require(state, detail::changes_nothing(configuration, live, owned));
}

void growth_extract(benchmark::State& state) {
  const Service service = applied_service(size_in(state));
  while (state.KeepRunning()) {
    auto part = extract(service, "bench");
    part->spec.ports[0].name = "first";
    require(state, part.to_json().at_pointer("/spec/ports/0/name") == "first");
  }
}

void growth_ownership(benchmark::State& state) {
  const Json some = fields_of(applied_service(size_in(state), 2));
  const Json all = fields_of(applied_service(size_in(state)));
  while (state.KeepRunning()) {
    FieldSet united = FieldSet::parse(some);
    const FieldSet whole = FieldSet::parse(all);
    united |= whole;
    require(state, united == whole);
  }
}

void growth_patch(benchmark::State& state) {
  JsonObject target;
  JsonObject patch;
  for (int index = 0; index < size_in(state); ++index) {
    target[numbered(index)] = index;
    patch[numbered(index)] = nullptr;
  }
  while (state.KeepRunning()) require(state, apply_merge_patch(target, patch) == JsonObject());
}

/// One reconcile has changed that many children, and their events come back.
void growth_echoes(benchmark::State& state) {
  std::vector<detail::Echo> echoes;
  std::vector<Trigger> events;
  for (int index = 0; index < size_in(state); ++index) {
    const ObjectMeta child{.name = numbered(index), .resource_version = std::to_string(index)};
    const detail::EntryRef entry = detail::entry_of(ConfigMap{.metadata = child});
    echoes.push_back({"ConfigMap", key_of(child), child.resource_version, true});
    events.push_back({.cause = Trigger::Cause::updated, .kind = "ConfigMap", .key = key_of(child)});
    events.back().detail_states = {detail::table_of<ConfigMap>(), entry, entry};
  }
  while (state.KeepRunning()) {
    detail::AwaitedEchoes awaited = detail::await_echoes(echoes);
    for (const Trigger& event : events) require(state, detail::take_echo(awaited, event));
  }
}

BENCHMARK(growth_labels)->Arg(1)->Arg(10);
BENCHMARK(growth_label_keys)->Arg(1)->Arg(10);
BENCHMARK(growth_namespaces)->Arg(1)->Arg(10);
BENCHMARK(growth_start)->Arg(1)->Arg(10);
BENCHMARK(growth_status)->Arg(1)->Arg(10);
BENCHMARK(growth_apply)->Arg(1)->Arg(10);
BENCHMARK(growth_extract)->Arg(1)->Arg(10);
BENCHMARK(growth_ownership)->Arg(1)->Arg(10);
BENCHMARK(growth_patch)->Arg(1)->Arg(10);
BENCHMARK(growth_echoes)->Arg(1)->Arg(10);

}  // namespace
}  // namespace kubeloop::bench::growth
