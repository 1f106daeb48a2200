#pragma once

#include <kubeloop/controller/reconciler.hpp>
#include <kubeloop/leader/leader_elector.hpp>
#include <kubeloop/observe/observe_options.hpp>
#include <typeinfo>

namespace kubeloop {

/// Makes the way to a cluster for one loop. It is called once for each loop that needs one, and
/// once more for leader election.
using TransportFactory = std::function<std::shared_ptr<RoundTripper>(const Loop&)>;

struct ManagerOptions {
  /// The operator's name: its user agent, and the field manager of its tasks.
  std::string name = "kubeloop";
  /// Limits every cache that names no namespaces of its own. Empty means all.
  std::vector<std::string> namespaces{};
  /// Whether only one replica works at a time. docs/leader-election.md has the details.
  bool leader_elect = false;
  /// A Lease with no name gets the operator's.
  LeaderElectionOptions election{};
  /// About how often every object is reconciled though nothing changed. Zero means never.
  Duration resync = std::chrono::hours(10);
  /// How many bytes of each kind's objects stay decoded beside the packed ones, unless its view
  /// says otherwise.
  std::size_t decoded_budget = default_decoded_budget;
  /// `run` fails if a cache has not synced by then. The cause is logged much sooner.
  Duration sync_timeout = std::chrono::minutes(2);
  /// At shutdown, reconciles that are under way get this long before they are cancelled.
  Duration shutdown_grace = std::chrono::seconds(20);
  ObserveOptions observe{};
  /// For every client. Its `field_manager` and `log` are replaced.
  ClientOptions client{};
  Logger log{};
};

struct TaskOptions {
  /// Without leader election every task runs.
  bool leader_only = true;
  /// What the task does through its client.
  std::vector<Permission> permissions{};
};

namespace detail {
class ManagerCore;
using ReconcilerFactory = std::function<std::unique_ptr<AnyReconciler>()>;
}  // namespace detail

/// Runs controllers, the caches that they share, and background tasks. Nothing connects before
/// `run`.
class Manager {
 public:
  explicit Manager(ManagerOptions options = {});
  Manager(const Manager&) = delete;
  Manager& operator=(const Manager&) = delete;
  ~Manager();

  /// Makes an R from the arguments, and calls its `setup`.
  template <class R, class... Arguments>
  ControllerHandle add(Arguments&&... arguments) {
    static_assert(std::derived_from<R, detail::AnyReconciler>,
                  "a reconciler derives publicly: class Name : public Reconciler<T>");
    static_assert(!std::is_abstract_v<R>,
                  "a Reconciler<T> needs `Task<Result> reconcile(const T&, Context&) override`. A "
                  "KeyReconciler needs that with ObjectKey for T, and `setup`.");
    static_assert(std::is_constructible_v<R, Arguments...>,
                  "the arguments of `add` must fit a public constructor of the reconciler");
    return add_controller(
        typeid(R), 1, [&] { return std::make_unique<R>(std::forward<Arguments>(arguments)...); });
  }

  /// Spreads the keys over `loops` threads, or one for each core if that is 0. `make` gives a
  /// `std::unique_ptr` to a new reconciler for each. A key stays on its thread, and the caches are
  /// shared; whatever else the reconcilers share, they must guard.
  template <std::invocable Make>
  ControllerHandle add_per_core(Make make, unsigned loops = 0) {
    return add_controller(typeid(typename std::invoke_result_t<Make>::element_type), loops, make);
  }

  /// Runs `task` once the caches have synced, and cancels it at shutdown. If it fails, `run` does.
  void add_task(std::function<Task<>(Client)> task, TaskOptions options = {});

  /// A further cluster, for `View::cluster` and `Context::client`.
  void add_cluster(std::string name, const ClusterConfig& config);
  void add_cluster(std::string name, TransportFactory transport);

  /// What /metrics serves: the manager's own series, and any that are added.
  [[nodiscard]] Metrics metrics() const;
  /// A check for /healthz, or for /readyz. It fails by throwing, and whoever can reach the port
  /// reads the message. It runs on the endpoints' thread, so it must be quick and thread-safe.
  void add_health_check(std::string name, std::function<void()> check);
  void add_readiness_check(std::string name, std::function<void()> check);

  /// All that the operator needs in its own cluster.
  [[nodiscard]] std::vector<Permission> permissions() const;
  /// Those of the reconciled kinds that were declared with KUBELOOP_RESOURCE.
  [[nodiscard]] std::vector<DynamicObject> crds() const;

  /// Runs on the caller's loop, once, until it is cancelled. It then starts no more reconciles,
  /// lets those under way end, and stops the caches. The manager must outlive the task.
  /// Throws NotLeader, once the reconciles have been cancelled, if it loses its Lease.
  Task<> run(const ClusterConfig& config);
  Task<> run(TransportFactory transport);

  /// For the library's own use.
  [[nodiscard]] detail::ManagerCore& detail_core() const { return *core_; }

 private:
  ControllerHandle add_controller(const std::type_info& type, unsigned loops,
                                  const detail::ReconcilerFactory& make);

  std::unique_ptr<detail::ManagerCore> core_;
};

}  // namespace kubeloop
