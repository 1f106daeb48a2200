#pragma once

#include <deque>
#include <kubeloop/observe/observe_options.hpp>

#include "controller/controller_host.hpp"
#include "observe/block_watch.hpp"
#include "observe/hot_loop.hpp"
#include "observe/queue_metrics.hpp"

namespace kubeloop::detail {

/// All that is measured of one controller, on all its loops. Safe from any thread.
class ControllerProbe {
 public:
  /// How often `look_for_blocks` must be called within `blocked_loop_warning`.
  static constexpr int looks_per_limit = 4;

  ControllerProbe(const Declaration& declaration, std::size_t loops, const ObserveOptions& options,
                  const Logger& log);

  [[nodiscard]] QueueMetrics& queue() { return queue_; }
  /// Where to spawn a reconcile on the controller's loop `index`, so that it is found if it blocks.
  [[nodiscard]] Executor executor_for(const Loop& loop, std::size_t index, const ObjectKey& key);
  /// Runs a reconcile, and records it.
  Task<ReconcileReport> measure(const Loop& loop, ObjectKey key, QueueMetrics::Record& record,
                                Task<ReconcileReport> reconcile);

  /// From a thread that runs no reconciler.
  void look_for_blocks();
  /// For the debug endpoint.
  [[nodiscard]] JsonObject describe(TimePoint now) const;

 private:
  struct Recent {
    WallTime ended;
    ReconcileReport report;
  };

  void count(const ReconcileReport& report);
  void look_for_hot_loop(const ReconcileReport& report, TimePoint now);

  std::string name_;
  Logger log_;
  bool keeps_recent_;
  Duration block_limit_;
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
  std::deque<Recent> recent_;
};

}  // namespace kubeloop::detail
