#include <benchmark/benchmark.h>

#include <kubeloop/cache/lister.hpp>
#include <map>
#include <vector>

#include "cache/entry_maker.hpp"
#include "object/protobuf.hpp"
#include "sample_pod.hpp"

namespace kubeloop::bench::caches {
namespace {

using api::core::v1::Pod;

/// An unoptimised build only shows that these still run.
#ifdef __OPTIMIZE__
constexpr std::size_t cached_pods = 10'000;
#else
constexpr std::size_t cached_pods = 200;
#endif

struct FilledCache {
  Lister<Pod> lister;
  std::vector<ObjectKey> keys;
};

/// As after an informer's first list.
FilledCache fill_cache(std::size_t budget) {
  const detail::TypeTable& table = *detail::table_of<Pod>();
  const auto store = std::make_shared<detail::EntryStore>(resource_of<Pod>(), Logger());
  detail::EntryMaker maker(table, resource_of<Pod>(), budget, {}, store);
  FilledCache cache{.lister = Lister<Pod>(store), .keys = {}};
  detail::RawDeltas list{.complete_list = true};
  for (std::size_t index = 0; index < cached_pods; ++index) {
    const Pod pod = sample_pod(index);
    const std::string bytes = detail::encode_message(table, &pod);
    list.deltas.push_back(maker.make(DeltaType::replaced, {detail::Encoding::protobuf, bytes}));
    cache.keys.push_back(key_of(pod));
  }
  store->apply(list);
  return cache;
}

const FilledCache& cache_with(std::size_t budget) {
  static std::map<std::size_t, FilledCache> caches;
  if (!caches.contains(budget)) caches.emplace(budget, fill_cache(budget));
  return caches.at(budget);
}

void get_in_turn(benchmark::State& state, std::size_t budget, std::size_t pods) {
  const FilledCache& cache = cache_with(budget);
  std::size_t turn = 0;
  while (state.KeepRunning()) {
    const Ref<Pod> pod = cache.lister.get(cache.keys[turn]);
    benchmark::DoNotOptimize(pod.get());
    if (++turn == pods) turn = 0;
  }
}

void scan_all(benchmark::State& state, std::size_t budget) {
  const FilledCache& cache = cache_with(budget);
  while (state.KeepRunning()) {
    std::size_t containers = 0;
    for (const Ref<Pod>& pod : cache.lister.list()) containers += pod->spec.containers.size();
    benchmark::DoNotOptimize(containers);
  }
}

void cache_get_hot(benchmark::State& state) { get_in_turn(state, default_decoded_budget, 16); }
void cache_get_cycling_packed(benchmark::State& state) {
  get_in_turn(state, default_decoded_budget, cached_pods);
}
void cache_get_cycling_decoded(benchmark::State& state) {
  get_in_turn(state, unlimited_budget, cached_pods);
}
void cache_scan_packed(benchmark::State& state) { scan_all(state, default_decoded_budget); }
void cache_scan_decoded(benchmark::State& state) { scan_all(state, unlimited_budget); }

BENCHMARK(cache_get_hot);
BENCHMARK(cache_get_cycling_packed);
BENCHMARK(cache_get_cycling_decoded);
BENCHMARK(cache_scan_packed);
BENCHMARK(cache_scan_decoded);

}  // namespace
}  // namespace kubeloop::bench::caches
