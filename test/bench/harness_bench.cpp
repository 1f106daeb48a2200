#include <benchmark/benchmark.h>

#include <kubeloop/harness/explore.hpp>

#include "sample-controller/foo_story.hpp"

namespace {

void whole_sample_test(benchmark::State& state) {
  while (state.KeepRunning()) {
    kubeloop::fake::Cluster cluster;
    sample::foo_story(cluster);
  }
}

void explored_runs(benchmark::State& state) {
  std::uint64_t seed = 0;
  while (state.KeepRunning())
    kubeloop::fake::explore(sample::foo_story, {.first_seed = ++seed, .seeds = 1});
  state.SetItemsProcessed(state.iterations());
}

}  // namespace

BENCHMARK(whole_sample_test)->Unit(benchmark::kMillisecond);
BENCHMARK(explored_runs)->Unit(benchmark::kMillisecond);
