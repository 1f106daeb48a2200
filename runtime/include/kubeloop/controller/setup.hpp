#pragma once

#include <kubeloop/controller/source.hpp>
#include <kubeloop/object/detail/user_table.hpp>

namespace kubeloop {

template <Object T>
class ObjectTaskContext;

/// Declares all that a reconciler touches. Its caches and its RBAC rules both follow from this.
/// A mistake throws InvalidArgument.
class Setup {
 public:
  explicit Setup(detail::Declaration& declaration) : declaration_(declaration) {}

  /// Names the controller in logs and metrics, and is its field manager. By default the name is the
  /// kind in lower case, and the field manager is the operator's name, a slash and that.
  void name(std::string_view controller_name);
  /// What that manager wrote is this controller's: it takes the fields over when it next applies an
  /// object. For a controller or an operator that was renamed, or one that this replaces.
  void former_field_manager(std::string_view manager);
  /// How many keys run at once, 1 by default. They share a thread and interleave at each co_await.
  void concurrency(int keys);
  /// How long a key waits after a failure: by default, from 5 ms doubling up to 1000 s. Keys that
  /// fail together also share a budget.
  void backoff(RateLimiter limiter);
  /// A reconcile that takes longer is cancelled, and counts as failed. By default there is no
  /// limit.
  void timeout(Duration limit);

  /// Caches a kind, for `Context::get`, `find` and `list`. Its changes trigger nothing.
  template <detail::CheckedObject T>
  Source<T> reads(View<T> view = {}) {
    return Source<T>(
        declaration_.add_source(detail::erase_view(std::move(view)), detail::Role::read));
  }

  /// Likewise, and a change triggers the keys that `mapper` gives for the old object and for the
  /// new: a name in the same namespace, an ObjectKey, or an optional or a container of these.
  template <detail::CheckedObject T, std::invocable<const T&> Mapper>
  Source<T> watches(Mapper mapper, View<T> view = {}) {
    auto source =
        declaration_.add_source(detail::erase_view(std::move(view)), detail::Role::watched);
    source->map = [mapper](const CacheEntry& entry) {
      return detail::keys_named_by<T>(mapper, entry);
    };
    return Source<T>(std::move(source));
  }

  /// Permits get and list through `Context::client()`, with no cache.
  template <detail::CheckedObject T>
    requires Resource<T>
  void reads_live() {
    permits(resource_of<T>(), {"get", "list"});
  }
  /// Permits get, create, update, patch, apply and delete.
  template <detail::CheckedObject T>
    requires Resource<T>
  void writes() {
    permits(resource_of<T>(), {"get", "create", "update", "patch", "delete"});
  }
  /// Permits these verbs on a resource, through `Context::client()`.
  void permits(const ApiResource& resource, std::vector<std::string> verbs);
  /// Any other rule, such as for a subresource.
  void permits(Permission permission);
  /// Permits `Context::evict`.
  void evicts() { permits({.plural = "pods/eviction"}, {"create"}); }
  /// Allows `Context::record`.
  void records_events() { declaration_.records_events = true; }

  /// Reconciles this key at start, though nothing names it.
  void starts_with(ObjectKey key) { declaration_.initial_keys.push_back(std::move(key)); }
  /// A way to trigger this controller's keys from outside, such as from another thread.
  [[nodiscard]] ControllerHandle handle() const { return declaration_.handle; }
  /// The manager's registry, for the reconciler's own metrics.
  [[nodiscard]] Metrics metrics() const { return declaration_.metrics; }

  /// Allows `--shard`: any two keys may then run on different replicas, each of which caches only
  /// its own objects and their children. So `Context::list` refuses those kinds, unless `reads`
  /// declares them too. For a fleet, whole clusters move instead. docs/shards.md has the details.
  void shard_by_key() { declaration_.shard_by = detail::ShardBy::key; }
  /// Likewise, but the keys of one namespace stay together, and every cache is split by namespace.
  /// So a reconcile may read no other namespace, unless the View names it.
  void shard_by_namespace() { declaration_.shard_by = detail::ShardBy::namespace_; }
  /// `forget` clears what the reconciler keeps in memory for a key that goes to another replica. It
  /// is called on the key's loop, once all work on the key has ended.
  void on_key_moved(std::function<void(const ObjectKey&)> forget) {
    declaration_.on_key_moved = std::move(forget);
  }

  /// Reads no longer wait for this controller's own writes, so they may miss them.
  void allow_stale_reads() { declaration_.reads_own_writes = false; }

 protected:
  [[nodiscard]] detail::Declaration& declaration() const { return declaration_; }
  void declare_primary(detail::ViewSpec view);
  void declare_finalizer(std::string_view finalizer_name, std::function<bool(const void*)> wanted);
  void declare_task(detail::TaskSpec task);
  std::shared_ptr<detail::SourceSpec> declare_references(
      detail::ViewSpec view, std::function<std::vector<ObjectKey>(const CacheEntry&)> named);

 private:
  detail::Declaration& declaration_;
};

/// The Setup of a `Reconciler<T>`.
template <Object T>
class ObjectSetup : public Setup {
 public:
  using Setup::Setup;

  /// The objects that are reconciled, for predicates and indexes.
  [[nodiscard]] Source<T> primary() const { return Source<T>(declaration().primary); }
  /// Narrows them, or names the resource of a dynamic reconciler. An object that leaves the view
  /// counts as gone. It is not finalized, and gets an Event if it has the finalizer.
  Source<T> primary(View<T> view) {
    declare_primary(detail::erase_view(std::move(view)));
    return primary();
  }

  /// Caches a kind and permits writes to it. A change of a child triggers its controlling owner.
  template <detail::CheckedObject Child>
  OwnedSource<Child> owns(View<Child> view = {}) {
    return OwnedSource<Child>(
        declaration().add_source(detail::erase_view(std::move(view)), detail::Role::owned));
  }

  /// Caches a kind, and triggers each T when an object that it names appears, changes or goes:
  /// `setup.references<Secret>([](const Website& site) { return site.spec.secret_name; })`.
  /// `named` returns what a mapper does, and must depend on nothing but the object.
  template <detail::CheckedObject Other, std::invocable<const T&> Named>
  Source<Other> references(Named named, View<Other> view = {}) {
    return Source<Other>(declare_references(
        detail::erase_view(std::move(view)),
        [named](const CacheEntry& entry) { return detail::keys_named_by<T>(named, entry); }));
  }

  /// Each object gets this finalizer, such as "example.com/cleanup", before its first reconcile.
  /// When it is deleted, `finalize` runs until it releases it.
  void finalizer(std::string_view finalizer_name) {
    finalizer(finalizer_name, [](const T&) { return true; });
  }
  /// Only for objects that want it. One that stops wanting it keeps it until it is deleted.
  template <std::predicate<const T&> Wanted>
  void finalizer(std::string_view finalizer_name, Wanted wanted) {
    declare_finalizer(finalizer_name, [wanted](const void* object) {
      return wanted(*static_cast<const T*>(object));
    });
  }
  /// Never adds it, but finalizes the objects that have it.
  void retired_finalizer(std::string_view finalizer_name) {
    finalizer(finalizer_name, [](const T&) { return false; });
  }

  /// Runs `body` for each object, beside its reconciles and on their loop, for as long as this
  /// replica reconciles or finalizes it. It is for what no watch shows, such as a health poll.
  /// One that returns has ended. One that throws triggers its object, and starts again with
  /// backoff. `task_name` is for logs and metrics.
  void task(std::string_view task_name, std::function<Task<>(ObjectTaskContext<T>&)> body) {
    if (!body) throw InvalidArgument("a task cannot be empty");
    declare_task({std::string(task_name), std::bind_front(&run_task, std::move(body))});
  }

  /// Allows `Context::status`. A custom kind with a status needs no call.
  void writes_status() { declaration().writes_status = true; }
  /// Keeps the condition "Ready": as `Result::ready` or `Result::waiting` say, and False with the
  /// error when a reconcile throws or cannot start. One controller of a kind may do so.
  void keeps_ready_condition()
    requires detail::HasConditions<T>
  {
    writes_status();
    declaration().keeps_ready_condition = true;
  }
  /// Calls `reconcile` also for an object that is being deleted and needs no `finalize`. By default
  /// it is not, so that it cannot recreate what the garbage collector removes.
  void reconciles_deleting() { declaration().reconciles_deleting = true; }

 private:
  static Task<> run_task(const std::function<Task<>(ObjectTaskContext<T>&)>& body,
                         detail::TaskRun& run) {
    ObjectTaskContext<T> context(run);
    co_await body(context);
  }
};

}  // namespace kubeloop
