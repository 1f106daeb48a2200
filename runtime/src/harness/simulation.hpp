#pragma once

#include <deque>
#include <kubeloop/harness/cluster.hpp>
#include <kubeloop/loop/manual_loop.hpp>

#include "harness/direct_access.hpp"
#include "harness/gateway.hpp"
#include "harness/progress_watch.hpp"
#include "harness/webhook_replica.hpp"

namespace kubeloop::fake::harness {

/// Drives a Cluster's operator: starts it, steps it through virtual time, restarts it after a
/// crash, and stops the test when it breaks a rule.
class Simulation {
 public:
  explicit Simulation(ClusterOptions options);
  Simulation(const Simulation&) = delete;
  Simulation& operator=(const Simulation&) = delete;
  ~Simulation();

  void configure(std::function<void(Manager&)> configuration, bool may_add_webhooks);
  /// Makes the server call the operator's webhooks, if it does not yet.
  void prepare_webhooks();
  /// Installs the kinds that the operator declares, without starting it.
  void prepare_operator();
  void stop_operator();

  void settle();
  void advance(Duration duration);
  std::optional<RecordedReconcile> reconcile_once();
  void run_a_while();
  void finish(Task<> task);

  /// Around each write of the test's own. The first may crash the operator, so that it misses it.
  void before_change();
  void check_rules();

  /// The test has changed nothing since it last saw the operator settle.
  [[nodiscard]] bool has_converged() const { return settled_ || configurations_.empty(); }

  void follow(FaultPlan& plan);
  void play_workloads();
  void set_workload(const ApiResource& resource, const ObjectKey& key, bool ready);
  void always(std::string claim, std::function<bool()> holds);
  [[noreturn]] void fail(const std::string& message);

  [[nodiscard]] const Loop& loop() const { return manual_.loop(); }
  [[nodiscard]] ApiServer& server() const { return *server_; }
  [[nodiscard]] DirectAccess& direct() { return direct_; }
  [[nodiscard]] Gateway& gateway() const { return *gateway_; }
  [[nodiscard]] Timeline& timeline() { return timeline_; }
  [[nodiscard]] std::vector<RecordedReconcile>& reconciles() { return reconciles_; }

 private:
  struct Invariant {
    std::string claim;
    std::function<bool()> holds;
  };

  /// Does one piece of work that needs no time to pass. False if there is none.
  bool step();
  /// Lets time pass to the next alarm. False if none is due by `limit`.
  bool wait(TimePoint limit);
  /// Begins a call of the test. `admissions` limits the reconciles that may start.
  void begin(std::optional<int> admissions, bool limits_failures);
  /// Runs until it is settled or `enough` says so.
  void run_until(const std::function<bool()>& enough);
  [[nodiscard]] bool is_settled() const;
  /// The operator is up, and its caches have synced.
  [[nodiscard]] bool is_working() const;
  Reply answer_test(const HttpRequest& request);
  [[nodiscard]] std::optional<std::vector<Permission>> enforced_permissions(
      const Manager& manager) const;
  void start_operator();
  Task<> run_operator();
  Task<> admit();
  void on_reconciled(const kubeloop::detail::ReconcileReport& report);
  void on_change(const StoredChange& change);
  void check_invariants();
  bool play_next_workload();

  ClusterOptions options_;
  ManualLoop manual_;
  std::shared_ptr<ApiServer> server_;
  DirectAccess direct_;
  Timeline timeline_;
  std::shared_ptr<Gateway> gateway_;
  WebhookReplica replica_;
  ProgressWatch progress_;
  FaultPlan* plan_ = nullptr;

  std::vector<std::function<void(Manager&)>> configurations_;
  std::shared_ptr<Manager> manager_;
  /// A configuration may hold webhooks that the server does not know of.
  bool webhooks_unannounced_ = false;
  bool started_ = false;
  bool settled_ = false;
  TaskHandle running_;
  /// Pending while a crashed operator is down.
  std::optional<Alarm> downtime_;
  /// How many more reconciles may begin, if that is limited.
  std::optional<int> admissions_;
  Signal admitted_;
  int steps_at_once_ = 0;
  std::vector<RecordedReconcile> reconciles_;

  std::vector<Invariant> invariants_;
  std::optional<std::string> broken_rule_;
  bool plays_workloads_ = false;
  std::deque<std::pair<ApiResource, ObjectKey>> changed_workloads_;
};

}  // namespace kubeloop::fake::harness
