#pragma once

#include <boost/intrusive/list.hpp>
#include <kubeloop/object/json.hpp>
#include <kubeloop/object/object_key.hpp>
#include <kubeloop/observe/metrics.hpp>
#include <mutex>
#include <set>

namespace kubeloop::detail {

/// Follows the queues of one controller, and keeps their workqueue_* series. It holds its own
/// record of the keys, so that any thread can read it while the queues' loops are stuck.
class QueueMetrics {
 public:
  /// What is known of one key. The controller keeps it with the key's other state, which saves a
  /// look-up at each step. It must not outlive the key that it was given, nor the QueueMetrics.
  class Record : public boost::intrusive::list_base_hook<
                     boost::intrusive::link_mode<boost::intrusive::auto_unlink>> {
   public:
    Record() = default;
    Record(const Record&) = delete;
    Record& operator=(const Record&) = delete;
    ~Record();

   private:
    friend class QueueMetrics;
    /// Set while it may be in a list.
    QueueMetrics* owner_ = nullptr;
    const ObjectKey* key_ = nullptr;
    int priority_ = 0;
    /// When the key is due or, once it is taken, when it began to run.
    TimePoint time_{};
  };

  QueueMetrics(Metrics metrics, const std::string& controller);

  /// As in the queue, a key waits once, with the highest priority and the earliest time. A key
  /// that runs is added only after it has finished.
  void added(Record& record, const ObjectKey& key, int priority, TimePoint due);
  void retried() const { retries_.add(); }
  /// Since when the key has been due, or `now` if it did not wait.
  [[nodiscard]] TimePoint due_since(const Record& record, TimePoint now) const;
  void taken(Record& record, const ObjectKey& key, TimePoint now);
  void finished(Record& record, TimePoint now);
  /// The queues were shut down.
  void dropped();

  /// Sets the gauges.
  void refresh(TimePoint now);
  /// Counts of the running, due and delayed keys, with the first of each.
  [[nodiscard]] JsonObject describe(TimePoint now) const;

 private:
  using Records = boost::intrusive::list<Record, boost::intrusive::constant_time_size<false>>;

  void enter(Records& records, Record& record, const ObjectKey& key, TimePoint time);

  Metrics metrics_;
  MetricLabels labels_;
  Counter adds_;
  Counter retries_;
  Histogram waits_;
  Histogram runs_;

  mutable std::mutex mutex_;
  Records waiting_;
  Records running_;
  std::set<int> reported_priorities_{0};
};

}  // namespace kubeloop::detail
