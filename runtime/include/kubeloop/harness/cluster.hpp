#pragma once

#include <filesystem>
#include <kubeloop/fake/api_server.hpp>
#include <kubeloop/harness/fault.hpp>
#include <kubeloop/harness/records.hpp>
#include <kubeloop/manager/manager.hpp>

namespace kubeloop::fake {

/// The operator broke a rule of the test: it never settled, lacked a permission, or broke an
/// invariant. It is stopped before this is thrown.
class TestFailure : public Error {
 public:
  using Error::Error;
};

struct ClusterOptions {
  /// Decides UIDs, generated names and jitter.
  std::uint64_t seed = 1;
  WallTime start = std::chrono::sys_days(std::chrono::year(2025) / 1 / 1);
  /// For names and objects that have no namespace.
  std::string namespace_ = "default";
  /// A request that `setup` does not permit fails the test.
  bool enforce_permissions = true;
  /// One key that runs more often than this, timers apart, is taken never to settle.
  int reconcile_limit = 200;
  ManagerOptions manager{};
};

namespace harness {
class Simulation;
}

/// A cluster and an operator in memory, for tests. The operator has its real client, caches and
/// queues, and runs only inside `settle`, `advance`, `reconcile_once` and `run_a_while`, in virtual
/// time. The same test always does the same.
///
/// Reads and writes here go straight to the server, and throw ApiError as a client's do. The CRD of
/// a custom kind, and the namespace of a new object, are made when first needed.
class Cluster {
 public:
  explicit Cluster(ClusterOptions options = {});
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;
  ~Cluster();

  // The operator

  /// Each start of the operator makes a new R from copies of the arguments. Share what should
  /// survive a restart, such as a stand-in for a cloud, by shared_ptr or std::ref.
  template <class R, class... Arguments>
  void add(Arguments... arguments) {
    add_reconciler([arguments...](Manager& manager) { manager.add<R>(arguments...); });
  }
  /// Runs for each start of the operator. If it is running, it is restarted. Webhooks that this
  /// adds are called from now on, for the test's own reads and writes too, and also while it is
  /// down.
  void configure(std::function<void(Manager&)> configuration);

  /// Runs until no reconcile is running, queued or backing off, and every event is delivered. It
  /// lets time pass for backoffs, but does not wait for `Result::after`; while events are held, no
  /// time passes. Throws TestFailure, with what keeps repeating, if that never comes.
  void settle();
  /// Lets time pass, and runs all that falls due.
  void advance(Duration duration);
  /// Runs the next reconcile to its end, and begins no other. Empty if it would settle without one.
  std::optional<RecordedReconcile> reconcile_once();
  /// Under `explore`, runs for a random number of steps, so that the test's next change finds the
  /// operator in the middle of its work. Otherwise it settles.
  void run_a_while();
  /// Ends the operator as a crash does, so that it forgets all. It starts again when it next runs.
  void restart();

  // Objects

  template <WholeObject T>
  T create(const T& object) {
    return send<T>(Verb::create, object);
  }
  template <WholeObject T>
  T update(const T& object) {
    return send<T>(Verb::update, object);
  }
  template <WholeObject T>
  T update_status(const T& object) {
    return send<T>(Verb::update_status, object);
  }
  /// Reads the object, lets `change` at it, and writes it back, its status too.
  template <Resource T>
  T edit(const ObjectKey& key, const std::type_identity_t<std::function<void(T&)>>& change) {
    const T before = get<T>(key);
    T after = before;
    change(after);
    T written{};
    write_edit(*kubeloop::detail::table_of<T>(), &before, &after, &written);
    return written;
  }
  template <Resource T>
  T edit(const kubeloop::detail::Name auto& name,
         const std::type_identity_t<std::function<void(T&)>>& change) {
    return edit<T>(named(name), change);
  }
  template <Resource T>
  void remove(const ObjectKey& key, Propagation propagation = Propagation::background) {
    remove_object(*kubeloop::detail::table_of<T>(), key, propagation);
  }
  template <Resource T>
  void remove(const kubeloop::detail::Name auto& name,
              Propagation propagation = Propagation::background) {
    remove<T>(named(name), propagation);
  }
  /// Creates every object of a manifest, in order, with its status. One that exists is replaced.
  void load_yaml(std::string_view manifest);
  void load_file(const std::filesystem::path& manifest);
  /// For a custom kind that nothing else brings in, such as that of an optional View.
  template <Resource T>
  void install() {
    install_kind(*kubeloop::detail::table_of<T>());
  }

  template <Resource T>
  [[nodiscard]] T get(const ObjectKey& key) {
    return *std::static_pointer_cast<const T>(read(*kubeloop::detail::table_of<T>(), key, true));
  }
  template <Resource T>
  [[nodiscard]] T get(const kubeloop::detail::Name auto& name) {
    return get<T>(named(name));
  }
  /// Null if there is no such object.
  template <Resource T>
  [[nodiscard]] Ref<T> find(const ObjectKey& key) {
    return std::static_pointer_cast<const T>(read(*kubeloop::detail::table_of<T>(), key, false));
  }
  template <Resource T>
  [[nodiscard]] Ref<T> find(const kubeloop::detail::Name auto& name) {
    return find<T>(named(name));
  }
  /// From all namespaces, sorted by key.
  template <Resource T>
  [[nodiscard]] std::vector<T> list(const Selector& labels = {}) {
    std::vector<T> objects;
    read_all(*kubeloop::detail::table_of<T>(), labels,
             [&objects] { return &objects.emplace_back(); });
    return objects;
  }

  // Deployments, StatefulSets and Jobs. No Pods are made.

  /// From now on, each becomes ready by itself after each change of its spec; a Job succeeds.
  void play_workloads();
  template <Resource T>
  void make_ready(const ObjectKey& key) {
    set_workload(resource_of<T>(), key, true);
  }
  template <Resource T>
  void make_ready(const kubeloop::detail::Name auto& name) {
    make_ready<T>(named(name));
  }
  /// It stays failed until its spec changes, or `make_ready`.
  template <Resource T>
  void make_failed(const ObjectKey& key) {
    set_workload(resource_of<T>(), key, false);
  }
  template <Resource T>
  void make_failed(const kubeloop::detail::Name auto& name) {
    make_failed<T>(named(name));
  }

  // Trouble

  /// Gives the fault to the next `times` matching requests, or events of matching watches.
  void fail(RequestMatch match, Fault fault, int times = 1);
  /// The operator's caches of that kind get no event until `release_events`.
  template <Resource T>
  void hold_events() {
    hold(resource_of<T>());
  }
  void release_events();

  // Checks. Both throw TestFailure.

  /// Must hold after every write from now on. It may read from the cluster.
  void always(std::string claim, std::function<bool()> holds);
  /// Must hold now. Under `explore`, use this in place of a test framework's assertions.
  void expect(std::string_view claim, bool holds);

  // Records, since the start or `clear_records`.

  [[nodiscard]] const std::vector<RecordedRequest>& requests() const;
  /// Those that would change something, Events apart.
  [[nodiscard]] std::vector<RecordedRequest> writes() const;
  [[nodiscard]] const std::vector<RecordedReconcile>& reconciles() const;
  void clear_records();
  /// The Events on the server, oldest first.
  [[nodiscard]] std::vector<RecordedEvent> events();

  // The parts

  [[nodiscard]] WallTime now() const;
  [[nodiscard]] const Loop& loop() const;
  [[nodiscard]] ApiServer& server() const;
  /// With every permission, for `run`.
  [[nodiscard]] Client client() const;
  /// Runs a task, and the operator beside it, until the task ends.
  template <class T>
  T run(Task<T> task) {
    return kubeloop::detail::result_of(std::move(task),
                                       [this](Task<> inner) { finish(std::move(inner)); });
  }

  /// For the library's own use.
  [[nodiscard]] harness::Simulation& detail_simulation() const { return *simulation_; }

 private:
  enum class Verb : std::uint8_t { create, update, update_status };

  static ObjectKey named(std::string_view name) { return {.name = std::string(name)}; }

  template <WholeObject T>
  T send(Verb verb, const T& object) {
    T written{};
    write(verb, *kubeloop::detail::table_of<T>(), &object, &written);
    return written;
  }

  void add_reconciler(std::function<void(Manager&)> configuration);
  void write(Verb verb, const kubeloop::detail::TypeTable& table, const void* object,
             void* written);
  void write_edit(const kubeloop::detail::TypeTable& table, const void* before, const void* after,
                  void* written);
  void remove_object(const kubeloop::detail::TypeTable& table, const ObjectKey& key,
                     Propagation propagation);
  void load(const std::vector<DynamicObject>& objects);
  void install_kind(const kubeloop::detail::TypeTable& table);
  std::shared_ptr<const void> read(const kubeloop::detail::TypeTable& table, const ObjectKey& key,
                                   bool required);
  void read_all(const kubeloop::detail::TypeTable& table, const Selector& labels,
                const std::function<void*()>& append);
  void set_workload(const ApiResource& resource, const ObjectKey& key, bool ready);
  void hold(const ApiResource& resource);
  void finish(Task<> task);

  std::unique_ptr<harness::Simulation> simulation_;
};

}  // namespace kubeloop::fake
