#pragma once

#include <kubeloop/loop/loop_thread.hpp>

#include "manager/caches.hpp"
#include "manager/leadership.hpp"
#include "manager/manager_core.hpp"
#include "manager/observer.hpp"
#include "webhook/webhook_listener.hpp"

namespace kubeloop::detail {

/// A manager at work: its connections, caches and controllers, and the order in which they start
/// and stop.
class ManagerRun final : public ControllerHost {
 public:
  ManagerRun(ManagerCore& core, Loop loop);
  ManagerRun(const ManagerRun&) = delete;
  ManagerRun& operator=(const ManagerRun&) = delete;
  ~ManagerRun() override;

  /// Ends after `stop`, or with a failure.
  Task<> run();
  /// Reconciles that are under way get `grace` to end.
  void stop(Duration grace);
  /// Cancels everything at once.
  void abort();

  /// Nothing will happen before a timer or a change. Only where all is on one loop.
  [[nodiscard]] bool is_idle() const;
  /// Its controllers have started.
  [[nodiscard]] bool is_working() const { return working_; }
  [[nodiscard]] const Caches& caches() const { return caches_; }
  /// Answers reviews from the start, with or without a listener. Null if there are no webhooks.
  [[nodiscard]] const std::shared_ptr<RoundTripper>& webhooks() const { return webhooks_; }

  void open_caches(SourceSpec& source) override {
    caches_.open(source);
    observer_.note_caches();
  }
  Task<> wait_for_sync(std::vector<std::shared_ptr<SourceSpec>> sources) override {
    return caches_.wait_until_ready(std::move(sources));
  }
  [[nodiscard]] const std::vector<std::string>& namespaces() const override {
    return core_.options.namespaces;
  }
  std::map<std::string, Client> make_clients(
      const Loop& loop, const std::string& field_manager,
      const std::function<Middleware(const std::string& cluster)>& tracker) override;
  void record(EventSubject subject, EventType type, std::string reason,
              std::string message) override;
  Task<> admit() override;
  void reconciled(const ReconcileReport& report) override;

 private:
  struct Placed {
    std::shared_ptr<Controller> controller;
    /// Null on the manager's own loop.
    LoopThread* thread;
  };

  /// The connections that the clients of one loop share, by cluster.
  struct Connections {
    Executor executor;
    std::map<std::string, std::shared_ptr<RoundTripper>> transports;
  };

  std::map<std::string, Client> clients_from(
      const ClientOptions& base, const Loop& loop, const std::string& field_manager,
      const std::function<Middleware(const std::string& cluster)>& tracker = nullptr);
  void place(const ControllerPlan& plan);
  /// The thread for a controller's loop `index`, or null for the manager's own loop.
  LoopThread* thread_for(std::size_t index);
  Task<> serve(TaskGroup& background);
  void open_webhook_listener();
  /// Runs `task` until it ends or the manager is stopped.
  Task<> until_stopped(Task<> task);
  Task<> work_once_elected();
  Task<> take_over();
  Task<> work(TaskGroup& group);
  static Task<> run_controller(Placed placed);
  Task<> run_task(const TaskPlan& plan);

  ManagerCore& core_;
  Loop loop_;
  // Declared first, so that all that was made on these loops is destroyed before them.
  std::vector<std::unique_ptr<LoopThread>> threads_;
  std::vector<Connections> connections_;
  Leadership leadership_{core_.options, core_.clusters.at(""), loop_};
  Client client_;
  /// Writes only while this replica leads.
  Client leader_client_;
  Caches caches_;
  Observer observer_{core_, loop_, caches_, leadership_};
  std::shared_ptr<EventRecorder> events_;
  std::vector<Placed> controllers_;
  std::shared_ptr<RoundTripper> webhooks_;
  std::unique_ptr<WebhookListener> webhook_listener_;
  TaskGroup* background_ = nullptr;
  bool working_ = false;
  bool stopping_ = false;
  Signal stopped_;
};

}  // namespace kubeloop::detail
