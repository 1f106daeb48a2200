#pragma once

#include <kubeloop/object/json.hpp>
#include <kubeloop/object/object_key.hpp>
#include <kubeloop/observe/metrics.hpp>
#include <mutex>
#include <set>
#include <unordered_map>

namespace kubeloop::detail {

/// Follows the queues of one controller, and keeps their workqueue_* series. It holds its own
/// record of the keys, so that any thread can read it while the queues' loops are stuck.
class QueueMetrics {
 public:
  QueueMetrics(Metrics metrics, const std::string& controller);

  /// As in the queue, a key waits once, with the highest priority and the earliest time.
  void added(const ObjectKey& key, int priority, TimePoint due);
  void retried() const { retries_.add(); }
  void taken(const ObjectKey& key, TimePoint now);
  void finished(const ObjectKey& key, TimePoint now);
  /// The queues were shut down.
  void dropped();

  /// Sets the gauges.
  void refresh(TimePoint now);
  /// Counts of the running, due and delayed keys, with the first of each.
  [[nodiscard]] JsonObject describe(TimePoint now) const;

 private:
  struct Waiting {
    int priority;
    TimePoint due;
  };

  Metrics metrics_;
  MetricLabels labels_;
  Counter adds_;
  Counter retries_;
  Histogram waits_;
  Histogram runs_;

  mutable std::mutex mutex_;
  std::unordered_map<ObjectKey, Waiting> waiting_;
  std::unordered_map<ObjectKey, TimePoint> running_;
  std::set<int> reported_priorities_{0};
};

}  // namespace kubeloop::detail
