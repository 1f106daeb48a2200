#include <benchmark/benchmark.h>

#include <boost/asio/io_context.hpp>
#include <kubeloop/queue/work_queue.hpp>
#include <vector>

#include "observe/queue_metrics.hpp"
#include "sample_pod.hpp"

namespace kubeloop::bench::queues {
namespace {

/// The calls that a controller makes for one key, with its readings of the real clock.
void queue_add_get_done(benchmark::State& state) {
  constexpr std::size_t key_count = 1024;
  std::vector<ObjectKey> keys;
  keys.reserve(key_count);
  for (std::size_t index = 0; index < key_count; ++index) keys.push_back(key_of(sample_pod(index)));

  boost::asio::io_context context;
  const Loop loop(context.get_executor());
  WorkQueue<ObjectKey> queue(loop);
  detail::QueueMetrics metrics(Metrics(), "bench");
  // A controller has these at hand, in its own state of each key.
  std::vector<detail::QueueMetrics::Record> records(key_count);
  std::size_t turn = 0;
  while (state.KeepRunning()) {
    const ObjectKey& key = keys[turn];
    detail::QueueMetrics::Record& record = records[turn];
    turn = (turn + 1) % key_count;
    queue.add(key);
    metrics.added(record, key, 0, loop.now());
    const auto item = queue.try_get();
    metrics.taken(record, item->key(), loop.now());
    metrics.finished(record, loop.now());
  }
}

BENCHMARK(queue_add_get_done);

}  // namespace
}  // namespace kubeloop::bench::queues
