// What the runtime spends on a reconcile that does next to nothing, with and without tracing.
#include <benchmark/benchmark.h>

#include <kubeloop/api/core/v1.hpp>
#include <kubeloop/fake/api_server.hpp>
#include <kubeloop/loop/manual_loop.hpp>
#include <kubeloop/operator.hpp>

#include "manager/manager_core.hpp"
#include "observe/tracer.hpp"

namespace reconcile_bench {
namespace {

using namespace kubeloop;
using namespace std::chrono_literals;
using api::core::v1::ConfigMap;

constexpr int object_count = 100;

class Ticker : public Reconciler<ConfigMap> {
 public:
  explicit Ticker(bool asks_server) : asks_server_(asks_server) {}

 private:
  Task<Result> reconcile(const ConfigMap& map, Context& context) override {
    co_await context.get<ConfigMap>(map.metadata.name);
    if (asks_server_)
      co_await context.client().resource<ConfigMap>("default").get(map.metadata.name);
    co_return Result::after(1s);
  }

  bool asks_server_;
};

/// A function of its own, so that callgrind can count it alone.
[[gnu::noinline]] void reconcile_all(ManualLoop& manual, detail::Tracer* tracer) {
  manual.advance(1s);
  if (tracer != nullptr) benchmark::DoNotOptimize(tracer->queue().take());
}

void small_reconciles(benchmark::State& state) {
  ManualLoop manual;
  auto server = std::make_shared<fake::ApiServer>(manual.loop());
  const auto maps = Client(manual.loop(), server).resource<ConfigMap>("default");
  for (int index = 0; index < object_count; ++index) {
    manual.run(maps.create(ConfigMap{.metadata = {.name = "map-" + std::to_string(index)}}));
  }
  Manager manager;
  manager.add<Ticker>(state.range(0) != 0);
  std::shared_ptr<detail::Tracer> tracer;
  if (state.range(1) != 0)
    tracer = std::make_shared<detail::Tracer>(detail::TraceSettings(), Metrics());
  manager.detail_core().tracer = tracer;
  manual.spawn(manager.run([&](const Loop&) { return server; }));
  manual.advance(1s);
  while (state.KeepRunningBatch(object_count)) reconcile_all(manual, tracer.get());
  manual.stop();
}

}  // namespace

BENCHMARK(small_reconciles)
    ->ArgNames({"requests", "traced"})
    ->ArgsProduct({{0, 1}, {0, 1}})
    ->Iterations(1000);

}  // namespace reconcile_bench
