#pragma once

#include <deque>
#include <kubeloop/base/log.hpp>
#include <kubeloop/controller/detail/declaration.hpp>
#include <kubeloop/loop/loop.hpp>
#include <kubeloop/observe/observe_options.hpp>

#include "controller/reconcile_report.hpp"
#include "observe/block_watch.hpp"
#include "observe/hot_loop.hpp"
#include "observe/queue_metrics.hpp"

namespace kubeloop::detail {

class Tracer;

/// All that is measured of one controller, on all its loops. Safe from any thread.
class ControllerProbe {
 public:
  /// How often `look_for_blocks` must be called within `blocked_loop_warning`.
  static constexpr int looks_per_limit = 4;

  /// `cluster` names a member of a fleet, or is empty.
  ControllerProbe(const Declaration& declaration, std::string cluster, std::size_t loops,
                  const ObserveOptions& options, const Logger& log);

  [[nodiscard]] const std::string& cluster() const { return cluster_; }
  [[nodiscard]] QueueMetrics& queue() { return queue_; }
  /// Null while tracing is off.
  [[nodiscard]] const std::shared_ptr<Tracer>& tracer() const { return tracer_; }
  /// Only before the controller runs.
  void trace_with(std::shared_ptr<Tracer> tracer) { tracer_ = std::move(tracer); }
  /// Where to spawn a reconcile or an object's task on the controller's loop `index`, so that it is
  /// found if it blocks, and can start traces.
  [[nodiscard]] Executor executor_for(const Loop& loop, std::size_t index, const ObjectKey& key);
  /// Runs a reconcile, and records it.
  Task<ReconcileReport> measure(const Loop& loop, ObjectKey key, QueueMetrics::Record& record,
                                Task<ReconcileReport> reconcile);

  /// How long a reconcile may take before it counts as hung, or `forever`.
  [[nodiscard]] Duration hang_limit() const { return hang_limit_; }
  /// A reconcile has run for that long, and is still running.
  void hangs(const ObjectKey& key, Duration for_over) const;
  void hangs_no_more(const ObjectKey& key) const;

  /// From a thread that runs no reconciler.
  void look_for_blocks();
  /// For the debug endpoint.
  [[nodiscard]] JsonObject describe(TimePoint now) const;

 private:
  void count(const ReconcileReport& report);
  void keep_recent(JsonObject reconcile);
  void look_for_hot_loop(const ReconcileReport& report, TimePoint now);

  std::string name_;
  std::string cluster_;
  Logger log_;
  Metrics metrics_;
  std::shared_ptr<Tracer> tracer_;
  bool keeps_recent_;
  Duration block_limit_;
  Duration hang_limit_;
  /// One for each loop.
  std::vector<std::shared_ptr<BlockWatch>> block_watches_;

  QueueMetrics queue_;
  Counter successes_;
  Counter timers_;
  Counter failures_;
  Counter errors_;
  Counter terminal_errors_;
  Counter timeouts_;
  Counter hot_loops_;
  Counter blocks_;
  Gauge active_;
  Histogram times_;

  mutable std::mutex mutex_;
  HotLoopDetector hot_loop_detector_;
  /// Descriptions, since a report's triggers would keep whole objects alive.
  std::deque<JsonObject> recent_;
};

}  // namespace kubeloop::detail
