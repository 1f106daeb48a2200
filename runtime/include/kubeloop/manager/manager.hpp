#pragma once

#include <initializer_list>
#include <kubeloop/controller/reconciler.hpp>
#include <kubeloop/leader/leader_elector.hpp>
#include <kubeloop/manager/fleet.hpp>
#include <kubeloop/observe/observe_options.hpp>
#include <kubeloop/webhook/admission.hpp>
#include <kubeloop/webhook/conversion.hpp>
#include <typeinfo>

namespace kubeloop {

/// What holds for a whole operator. `run_operator` sets most of these from its flags.
struct ManagerOptions {
  /// The operator's name: its user agent, the field manager of its tasks, and the first half of
  /// that of each controller with no name of its own.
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
  /// `run` fails if by then there is nothing that it could do, because no controller has the
  /// objects that it reconciles. The cause is logged much sooner.
  Duration sync_timeout = std::chrono::minutes(2);
  /// At shutdown, reconciles that are under way get this long before they are cancelled.
  Duration shutdown_grace = std::chrono::seconds(20);
  /// The endpoints for metrics and probes. By default a Manager opens none.
  ObserveOptions observe{};
  /// Where the webhooks are served, if there are any.
  WebhookServerOptions webhooks{};
  /// For every client. Its `field_manager` and `log` are replaced.
  ClientOptions client{};
  /// Where the manager, its controllers and its clients log. By default, warnings and errors go to
  /// standard error.
  Logger log{};
  /// Whether the replicas share the work of the controllers that allow it, in place of one doing
  /// all. Their Leases are as `election` says. docs/shards.md has the details.
  bool shard = false;
};

/// For `Manager::add_task`.
struct TaskOptions {
  /// Only the leader runs the task. Without leader election or shards every task runs.
  bool leader_only = true;
  /// What the task does through its client.
  std::vector<Permission> permissions{};
};

namespace detail {
class ManagerCore;
using ReconcilerFactory = std::function<std::unique_ptr<AnyReconciler>()>;

/// With `auto`, GCC too gives these errors before those of the caller.
template <class R, class... Arguments>
constexpr auto check_reconciler() {
  static_assert(std::derived_from<R, AnyReconciler>,
                "a reconciler derives publicly: class Name : public Reconciler<T>");
  static_assert(!std::is_abstract_v<R>,
                "a Reconciler<T> needs `Task<Result> reconcile(const T&, Context&) override`. A "
                "KeyReconciler needs that with ObjectKey for T, and `setup`.");
  static_assert(std::is_constructible_v<R, Arguments...>,
                "the arguments of `add` must fit a public constructor of the reconciler");
}
}  // namespace detail

/// Runs controllers, the caches that they share, webhooks and background tasks. Nothing connects
/// before `run`.
class Manager {
 public:
  /// A manager with nothing in it. Add all that it is to run before `run`.
  explicit Manager(ManagerOptions options = {});
  Manager(const Manager&) = delete;
  Manager& operator=(const Manager&) = delete;
  ~Manager();

  /// Names custom kinds as the operator's own, reconciled or not, so that it prints their CRDs.
  /// Give every version of each; of several, one is marked `.storage()`. A kind that the operator
  /// converts is its own without this call. Throws InvalidArgument for a contradiction.
  template <Resource T, Resource... More>
  void installs() {
    static_assert((CustomResource<T> && ... && CustomResource<More>),
                  "a built-in kind has no CustomResourceDefinition to install");
    add_own_kinds({detail::table_of<T>(), detail::table_of<More>()...});
  }
  /// Names custom kinds whose CRDs others install. A reconciled custom kind needs this or
  /// `installs` before CRDs or manifests can be printed.
  template <Resource T, Resource... More>
  void expects() {
    static_assert((CustomResource<T> && ... && CustomResource<More>),
                  "a built-in kind is always there: it needs no expects");
    add_expected_kinds({detail::table_of<T>(), detail::table_of<More>()...});
  }
  /// T is the storage version of one of the operator's own kinds. The leader rewrites the objects
  /// that may be stored in another, and then takes those versions from the CRD's `storedVersions`.
  /// It first waits for `delay`, in which every API server must have learnt of the CRD's change.
  template <CustomResource T>
  void migrates_storage(Duration delay = std::chrono::minutes(2)) {
    add_storage_migration(*detail::table_of<T>(), delay);
  }

  /// Makes an R from the arguments, and calls its `setup`.
  template <class R, class... Arguments>
  ControllerHandle add(Arguments&&... arguments) {
    detail::check_reconciler<R, Arguments...>();
    return add_controller(
        typeid(R), 1, [&] { return std::make_unique<R>(std::forward<Arguments>(arguments)...); });
  }

  /// Spreads the keys over `loops` threads, or one for each core if that is 0. `make` gives a
  /// `std::unique_ptr` to a new reconciler for each. A key stays on its thread, and the caches are
  /// shared, as are the first reconciler's mappers and predicates; whatever else the reconcilers
  /// share, they must guard.
  template <std::invocable Make>
  ControllerHandle add_per_core(Make make, unsigned loops = 0) {
    return add_controller(typeid(typename std::invoke_result_t<Make>::element_type), loops, make);
  }

  /// Makes an R from copies of the arguments for each member of the fleet, when that joins, and
  /// destroys it when that leaves. One more is made now, only to learn what `setup` declares.
  template <class R, class... Arguments>
  void add_per_cluster(Arguments... arguments) {
    detail::check_reconciler<R, const Arguments&...>();
    add_fleet_controller(typeid(R), [arguments...] { return std::make_unique<R>(arguments...); });
  }
  /// The clusters that `provider` finds become members of the fleet.
  void add_fleet(std::shared_ptr<ClusterProvider> provider);

  /// Runs `task` once each cache has synced or failed, and cancels it at shutdown. If it fails,
  /// `run` does.
  void add_task(std::function<Task<>(Client)> task, TaskOptions options = {});

  /// `add_defaulter` and `add_validator` add admission webhooks, which docs/webhooks.md describes.
  /// They throw InvalidArgument for one that a server would refuse or never call.
  template <Resource T>
  void add_defaulter(Defaulter<T> handlers, WebhookOptions options = {}) {
    add_admission(
        detail::admission_spec<T>(resource_of<T>(), std::move(handlers), std::move(options)));
  }
  template <Resource T>
  void add_validator(Validator<T> handlers, WebhookOptions options = {}) {
    add_admission(
        detail::admission_spec<T>(resource_of<T>(), std::move(handlers), std::move(options)));
  }
  /// `add_defaulter` and `add_validator` for a kind that has no struct.
  void add_defaulter(ApiResource resource, Defaulter<DynamicObject> handlers,
                     WebhookOptions options = {});
  void add_validator(ApiResource resource, Validator<DynamicObject> handlers,
                     WebhookOptions options = {});

  /// Converts between two versions of a kind. Each further version is joined to any earlier one,
  /// and objects go from one to another by as many steps as it takes.
  template <CustomResource A, CustomResource B>
  void add_conversion(Converter<A, B> forth, Converter<B, A> back,
                      const ConversionOptions& options = {}) {
    add_conversion_steps(detail::conversion_step<A, B>(std::move(forth)),
                         detail::conversion_step<B, A>(std::move(back)), options);
  }

  /// A further cluster, for `View::cluster` and `Context::client`.
  void add_cluster(std::string name, const ClusterConfig& config);
  void add_cluster(std::string name, TransportFactory transport);

  /// What /metrics serves: the manager's own series, and any that are added.
  [[nodiscard]] Metrics metrics() const;
  /// `add_health_check` adds a check to /healthz, and `add_readiness_check` to /readyz. It fails by
  /// throwing, and whoever can reach the port reads the message. It runs on the endpoints' thread,
  /// so it must be quick and thread-safe.
  void add_health_check(std::string name, std::function<void()> check);
  void add_readiness_check(std::string name, std::function<void()> check);

  /// All that the operator needs in its own cluster.
  [[nodiscard]] std::vector<Permission> permissions() const;
  /// All that it needs in each member of its fleet.
  [[nodiscard]] std::vector<Permission> member_permissions() const;
  /// The CRDs of the operator's own kinds. Throws InvalidArgument if a reconciled custom kind is
  /// named by neither `installs` nor `expects`, or if a kind is converted, which takes an endpoint.
  [[nodiscard]] std::vector<DynamicObject> crds() const;
  /// The same, where converted kinds call the webhook at `endpoint`.
  [[nodiscard]] std::vector<DynamicObject> crds(const WebhookEndpoint& endpoint) const;
  /// A MutatingWebhookConfiguration for the defaulters and a ValidatingWebhookConfiguration for the
  /// validators, where there are any. Both have the operator's name.
  [[nodiscard]] std::vector<DynamicObject> webhook_configurations(
      const WebhookEndpoint& endpoint) const;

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
  void add_fleet_controller(const std::type_info& type, detail::ReconcilerFactory make);
  void add_own_kinds(std::initializer_list<const detail::TypeTable*> versions);
  void add_expected_kinds(std::initializer_list<const detail::TypeTable*> versions);
  void add_storage_migration(const detail::TypeTable& version, Duration delay);
  void add_admission(detail::AdmissionSpec spec);
  void add_conversion_steps(detail::ConversionStep forth, detail::ConversionStep back,
                            const ConversionOptions& options);

  std::unique_ptr<detail::ManagerCore> core_;
};

}  // namespace kubeloop
