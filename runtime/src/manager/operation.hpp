#pragma once

#include <kubeloop/loop/task_group.hpp>

#include "manager/fleet_run.hpp"
#include "manager/observer.hpp"
#include "manager/ownership.hpp"
#include "manager/startup.hpp"
#include "manager/trace_export.hpp"
#include "webhook/webhook_listener.hpp"

namespace kubeloop::detail {

/// A manager at work: the order in which its parts start and stop.
class Operation {
 public:
  Operation(ManagerCore& core, Loop loop);
  Operation(const Operation&) = delete;
  Operation& operator=(const Operation&) = delete;
  ~Operation();

  /// Ends after `stop`, or with a failure.
  Task<> run();
  /// Reconciles that are under way get `grace` to end.
  void stop(Duration grace);
  /// Cancels everything at once.
  void abort();

  [[nodiscard]] const Clusters& clusters() const { return clusters_; }
  /// Null with shards off.
  [[nodiscard]] std::shared_ptr<Holdings> holdings() const { return ownership_->holdings(); }
  /// Its turn has come, and the controllers of its lasting clusters are past their wait for caches.
  [[nodiscard]] bool is_working() const;
  /// Nothing will happen before a timer or a change, but in the clusters for which `is_exempt`
  /// holds. Only where all is on one thread.
  [[nodiscard]] bool is_idle(const std::function<bool(const std::string&)>& is_exempt) const;

 private:
  Task<> serve(TaskGroup& background);
  Task<> work_in_turn();
  Task<> work(TaskGroup& group);
  /// Starts what only one replica does, but for controllers. `hold` is null with shards off.
  void start_leading(TaskGroup& group, const std::shared_ptr<BucketHold>& hold);
  Task<> lead_with_extra_bucket();
  Task<> run_task(const TaskPlan& plan, std::shared_ptr<BucketHold> hold = nullptr);
  void resize_caches(double part);
  /// Runs `task` until it ends or the manager is stopped.
  Task<> until_stopped(Task<> task);
  /// Returns at a stop. Then, and when it is cancelled, it tells that the run is ending.
  Task<> wait_for_end();

  ManagerCore& core_;
  Loop loop_;
  // Each may refer to those before it.
  std::unique_ptr<Ownership> ownership_;
  /// Null while tracing is off.
  std::unique_ptr<TraceExport> traces_ = TraceExport::open(core_, loop_);
  SideLoops side_loops_{loop_};
  Clusters clusters_;
  Placement placement_{core_, side_loops_, clusters_, *ownership_};
  ControllerList controllers_;
  FleetRun fleet_{core_, loop_, clusters_, placement_,
                  core_.shards_fleet() ? ownership_->holdings() : nullptr};
  std::unique_ptr<WebhookListener> webhooks_;
  Observer observer_{core_, loop_, clusters_, placement_.probes(), *ownership_};

  TaskGroup* background_ = nullptr;
  bool working_ = false;
  bool stopping_ = false;
  /// Notified at a stop, and when buckets come or go.
  Signal changed_;
};

}  // namespace kubeloop::detail
