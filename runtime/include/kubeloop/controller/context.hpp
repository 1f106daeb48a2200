#pragma once

#include <kubeloop/client/client.hpp>
#include <kubeloop/controller/app_client.hpp>
#include <kubeloop/controller/setup.hpp>
#include <kubeloop/controller/trigger.hpp>
#include <kubeloop/events/event_recorder.hpp>
#include <kubeloop/object/detail/user_table.hpp>
#include <span>

namespace kubeloop {

namespace api::core::v1 {
struct Pod;
}  // namespace api::core::v1

/// Which cached objects `Context::list` gives.
struct Among {
  /// The namespace to look in. Empty means that of the key that is reconciled.
  std::string namespace_{};
  /// Looks in every namespace, whatever `namespace_` says.
  bool all_namespaces = false;
  /// Only the objects that match. By default all do.
  Selector labels{};
};

/// What an apply did. `unchanged` means that nothing was stored, whether or not a request was sent.
enum class ApplyOutcome : std::uint8_t { created, changed, unchanged };

/// An object as the server holds it after an apply.
template <detail::CheckedObject T>
struct Applied {
  /// Never null. `*` and `->` reach it too.
  Ref<T> object{};
  /// Whether the apply created the object, changed it, or found it as it was wanted.
  ApplyOutcome outcome{};

  /// `*` and `->` reach `object`, so that the result reads like a Ref.
  const T& operator*() const { return *object; }
  const T* operator->() const { return object.get(); }
};

/// For `Context::apply` and `ObjectContext::apply_owned`. The defaults neither adopt nor delete.
template <class T>
struct ContextApplyOptions {
  /// Plain fields that are sent even when they are zero, such as `paused: false`.
  std::vector<FieldPath<T>> zeros{};
  /// For `apply_owned`: take over an existing object that has no controller.
  bool adopt = false;
  /// For `apply_owned`: if the server refuses the change because a field cannot change, delete the
  /// child and make it anew. This says what becomes of its dependents. Nothing is deleted unless
  /// the server would accept the new child. While the old one is going, `apply_owned` gives that,
  /// which `readiness` calls not ready; its end triggers the reconcile that makes the new one.
  std::optional<Propagation> replace{};
};

/// For `ObjectContext::ensure_owned`.
struct EnsureOptions {
  /// Take over an existing object that has no controller, with what it holds.
  bool adopt = false;
};

/// What came of `Context::evict`.
enum class EvictOutcome : std::uint8_t {
  /// The Pod is being deleted.
  evicted,
  /// It was gone already, though another may have its name.
  gone,
  /// A disruption budget does not allow it now.
  refused,
};

/// How an eviction ended. It is false only if the Pod stays.
struct Evicted {
  /// Tells a Pod that is going from one that was gone already.
  EvictOutcome outcome{};
  /// Why it was refused.
  std::string message{};

  /// False only if the eviction was refused.
  explicit operator bool() const { return outcome != EvictOutcome::refused; }
};

/// The status of a condition, which is stored as "False", "True" or "Unknown".
enum class ConditionStatus : std::uint8_t { false_, true_, unknown };

namespace detail {

class Reconciliation;

/// A parameter of type std::string_view would also take `{"web", "blog"}`, as two iterators.
template <class Text>
concept Name = std::convertible_to<const Text&, std::string_view>;

/// What an apply does about the object's controller.
enum class Claim : std::uint8_t { none, control, adopt };

/// Gives a new object, for `ensure_owned`.
using ChildMaker = std::function<Task<std::shared_ptr<void>>()>;

template <class Make, class Child>
concept Makes = std::same_as<std::invoke_result_t<Make&>, Task<Child>> ||
                std::convertible_to<std::invoke_result_t<Make&>, Child>;

template <class Child, class Make>
Task<std::shared_ptr<void>> made_by(Make& make) {
  if constexpr (std::same_as<std::invoke_result_t<Make&>, Task<Child>>) {
    co_return std::make_shared<Child>(co_await make());
  } else {
    co_return std::make_shared<Child>(make());
  }
}

/// All of a type's caches, or one of them.
struct ReadFrom {
  const TypeTable* table = nullptr;
  const SourceSpec* source = nullptr;
};

template <class T>
Task<Snapshot<T>> as_snapshot(Task<RawSnapshot> task) {
  co_return Snapshot<T>(co_await std::move(task));
}

template <class T>
Task<Applied<T>> as_applied(Task<std::pair<std::shared_ptr<const void>, ApplyOutcome>> task) {
  const auto applied = co_await std::move(task);
  co_return Applied<T>{std::static_pointer_cast<const T>(applied.first), applied.second};
}

}  // namespace detail

/// What one reconcile works with. It, and the tasks that it gives, end with that reconcile.
///
/// Reads come from the caches that `setup` declared, and throw InvalidArgument for anything else.
/// They first wait until the cache shows this controller's writes, those through `client()`
/// included. A name alone is in the namespace of `key()`. What they give lives until the reconcile
/// ends.
class Context {
 public:
  /// For the library's own use. A test gets a Context by running its reconciler in fake::Cluster.
  explicit Context(detail::Reconciliation& run) : run_(run) {}
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;

  /// The namespace and the name of what is being reconciled.
  [[nodiscard]] const ObjectKey& key() const;
  /// The member of a fleet that this reconciler serves. Empty for the home cluster.
  [[nodiscard]] const std::string& cluster() const;
  /// Why this reconcile runs: the first few reasons since the last one began.
  [[nodiscard]] std::span<const Trigger> triggers() const;
  /// How many reconciles of this key have failed in a row.
  [[nodiscard]] int retries() const;
  /// A fencing token for outside systems: it is higher for each replica that takes over this key.
  [[nodiscard]] std::int64_t epoch() const;
  /// A log whose lines name the controller, the key and an id for this reconcile.
  [[nodiscard]] const Logger& log() const;
  /// The time on the calendar. Use this and no system clock, so that tests can move time.
  [[nodiscard]] WallTime now() const;
  /// Those that the manager is limited to, and so the only ones where `reads_live` and `writes`
  /// permit anything. Empty means all.
  [[nodiscard]] std::vector<std::string> watched_namespaces() const;
  /// For live reads and for any write, in the reconciler's own cluster.
  [[nodiscard]] const Client& client() const { return client({}); }
  /// That of a cluster given to `Manager::add_cluster`, or of `home_cluster`.
  [[nodiscard]] const Client& client(const std::string& cluster_name) const;
  /// For an application's own HTTP API. `host` is a name or an IP address, such as a Pod's. It gets
  /// none of the cluster's credentials, and is reached through no proxy.
  [[nodiscard]] AppClient app(const std::string& host, int port,
                              const AppOptions& options = {}) const;
  /// The same by an http or https URL, whose path goes before that of each request.
  [[nodiscard]] AppClient app(const std::string& url, const AppOptions& options = {}) const;

  /// Reads one cached object. Throws an ApiError that `is_not_found()` if there is none.
  template <detail::CheckedObject T>
  Task<Ref<T>> get(const detail::Name auto& name) const {
    return get<T>(beside_key(name));
  }
  template <Object T>
  Task<Ref<T>> get(const ObjectKey& wanted) const {
    return detail::typed<T>(read_one({detail::table_of<T>()}, wanted, true));
  }
  template <Object T>
  Task<Ref<T>> get(const Source<T>& source, const ObjectKey& wanted) const {
    return detail::typed<T>(read_one(from(source), wanted, true));
  }

  /// Like `get`, but null if there is no such object.
  template <detail::CheckedObject T>
  Task<Ref<T>> find(const detail::Name auto& name) const {
    return find<T>(beside_key(name));
  }
  template <Object T>
  Task<Ref<T>> find(const ObjectKey& wanted) const {
    return detail::typed<T>(read_one({detail::table_of<T>()}, wanted, false));
  }
  template <Object T>
  Task<Ref<T>> find(const Source<T>& source, const ObjectKey& wanted) const {
    return detail::typed<T>(read_one(from(source), wanted, false));
  }

  /// The cached objects of a kind, or of one Source. By default, those in the namespace of `key()`.
  template <detail::CheckedObject T>
  Task<Snapshot<T>> list(const Among& among = {}) const {
    return detail::as_snapshot<T>(read_many({detail::table_of<T>()}, among));
  }
  template <Object T>
  Task<Snapshot<T>> list(const Source<T>& source, const Among& among = {}) const {
    return detail::as_snapshot<T>(read_many(from(source), among));
  }
  /// The objects with that value in the index, from all namespaces.
  template <Object T, class Key>
  Task<Snapshot<T>> list(const Index<T, Key>& index, const std::type_identity_t<Key>& value) const {
    return detail::as_snapshot<T>(read_indexed(detail::checked_source(index.source_), index.name_,
                                               detail::index_value(value)));
  }

  /// Whether the server has the kind of an optional View.
  template <detail::CheckedObject T>
  [[nodiscard]] bool is_installed() const {
    return has_kind({detail::table_of<T>()});
  }
  template <Object T>
  [[nodiscard]] bool is_installed(const Source<T>& source) const {
    return has_kind(from(source));
  }

  /// Makes the fields that are set in `object` so, by a forced server-side apply; what the
  /// controller applied before and now leaves out is removed, but for other objects' owner
  /// references. If nothing would change, nothing is written. Without a namespace it goes into that
  /// of `key()`.
  template <detail::CheckedObject T>
    requires WholeObject<T>
  Task<Applied<T>> apply(const T& object, const ContextApplyOptions<T>& options = {}) const {
    return detail::as_applied<T>(apply_object(*detail::table_of<T>(), &object,
                                              detail::chains_of(options.zeros), detail::Claim::none,
                                              options.replace));
  }

  /// Deletes this very object, in the cluster that it was read from. `propagation` says what
  /// becomes of the objects that it owns. False if it was already gone.
  template <detail::CheckedObject T>
    requires WholeObject<T>
  Task<bool> remove(const T& object, Propagation propagation = Propagation::background) const {
    return remove_object(*detail::table_of<T>(), &object, propagation);
  }

  /// Deletes this very Pod if its disruption budget allows. `setup.evicts()` permits that. Nothing
  /// tells when a budget has room again, so after a refusal return a Result with a delay.
  [[nodiscard]] Task<Evicted> evict(const api::core::v1::Pod& pod) const;

  /// Starts further caches and watches, for kinds that are known only now. `declare` runs the first
  /// time that `name` is used. The task ends when they have synced. `setup` must permit them.
  /// If the server lacks or forbids one, it throws at once and nothing stays declared.
  Task<> add_watches(std::string name, std::function<void(Setup&)> declare) const;
  /// Stops what `add_watches` started under that name, if anything.
  void remove_watches(const std::string& name) const;

 protected:
  using Erased = std::pair<std::shared_ptr<const void>, ApplyOutcome>;

  [[nodiscard]] Task<Erased> apply_object(const detail::TypeTable& table, const void* object,
                                          const std::vector<detail::FieldChain>& zeros,
                                          detail::Claim claim,
                                          std::optional<Propagation> replace) const;
  [[nodiscard]] Task<std::shared_ptr<const void>> create_child(const detail::TypeTable& table,
                                                               void* child) const;
  [[nodiscard]] Task<std::shared_ptr<const void>> ensure_child(const detail::TypeTable& table,
                                                               const ObjectKey& wanted,
                                                               detail::ChildMaker make,
                                                               detail::Claim claim) const;
  [[nodiscard]] Task<detail::RawSnapshot> read_owned(const detail::TypeTable& table) const;
  [[nodiscard]] void* status_draft() const;
  [[nodiscard]] Task<> write_status() const;
  void draft_condition(std::string_view type, ConditionStatus status, std::string_view reason,
                       std::string_view message) const;
  void record_event(EventType type, std::string_view reason, std::string_view message) const;
  [[nodiscard]] Task<> prune_children(const std::vector<detail::ReadFrom>& kinds) const;

  template <Object T>
  static detail::ReadFrom from(const Source<T>& source) {
    return {.source = &source.spec()};
  }

 private:
  [[nodiscard]] ObjectKey beside_key(std::string_view name) const {
    return {key().namespace_, std::string(name)};
  }
  [[nodiscard]] Task<std::shared_ptr<const void>> read_one(detail::ReadFrom origin,
                                                           const ObjectKey& wanted,
                                                           bool required) const;
  [[nodiscard]] Task<detail::RawSnapshot> read_many(detail::ReadFrom origin,
                                                    const Among& among) const;
  [[nodiscard]] Task<detail::RawSnapshot> read_indexed(const detail::SourceSpec& source,
                                                       const std::string& index,
                                                       const std::string& value) const;
  [[nodiscard]] bool has_kind(detail::ReadFrom origin) const;
  [[nodiscard]] Task<bool> remove_object(const detail::TypeTable& table, const void* object,
                                         Propagation propagation) const;

  detail::Reconciliation& run_;
};

/// The Context of a `Reconciler<T>`. In `gone` there is no object, so what is added here throws
/// InvalidArgument there.
template <Object T>
class ObjectContext : public Context {
 public:
  using Context::Context;

  /// Like `apply`, and makes the reconciled object the child's controller. Throws OwnershipError if
  /// the child exists with another controller, or with none and `adopt` is not set.
  template <detail::CheckedObject Child>
    requires WholeObject<Child>
  Task<Applied<Child>> apply_owned(const Child& child,
                                   const ContextApplyOptions<Child>& options = {}) const {
    return detail::as_applied<Child>(apply_object(
        *detail::table_of<Child>(), &child, detail::chains_of(options.zeros),
        options.adopt ? detail::Claim::adopt : detail::Claim::control, options.replace));
  }

  /// Creates a child, such as a Job. With `generate_name`, the retry after a lost reply gives the
  /// first child and makes no second.
  template <detail::CheckedObject Child>
    requires WholeObject<Child>
  Task<Ref<Child>> create_owned(Child child) const {
    return detail::typed<Child>(create_child(*detail::table_of<Child>(), &child));
  }

  /// Gives the child of that name as it is, for what is made once, such as a password. Only if the
  /// server has none does it call `make`, which gives a Child with no name or a Task of one, and
  /// create that. Throws OwnershipError as `apply_owned` does. A Secret also gets the random entry
  /// ".checksum-key", which `checksum` needs.
  template <detail::CheckedObject Child, detail::Makes<Child> Make>
    requires Resource<Child>
  Task<Ref<Child>> ensure_owned(const detail::Name auto& name, Make make,
                                const EnsureOptions& options = {}) const {
    return ensure_owned<Child>(ObjectKey{.name = std::string(std::string_view(name))},
                               std::move(make), options);
  }
  template <detail::CheckedObject Child, detail::Makes<Child> Make>
    requires Resource<Child>
  Task<Ref<Child>> ensure_owned(const ObjectKey& wanted, Make make,
                                const EnsureOptions& options = {}) const {
    const auto kept = std::make_shared<Make>(std::move(make));
    return detail::typed<Child>(ensure_child(
        *detail::table_of<Child>(), wanted, [kept] { return detail::made_by<Child>(*kept); },
        options.adopt ? detail::Claim::adopt : detail::Claim::control));
  }

  /// The children of that kind that the reconciled object controls.
  template <Object Child>
  Task<Snapshot<Child>> owned() const {
    return detail::as_snapshot<Child>(read_owned(*detail::table_of<Child>()));
  }

  /// Deletes the children of these kinds that this controller has applied, and that this reconcile
  /// has not applied, created, ensured or fetched by name. Call it after the last of those. A child
  /// that has other owners too is left to them. It does nothing for an object that is being
  /// deleted.
  template <detail::CheckedObject Child, detail::CheckedObject... More>
  Task<> prune() const {
    return prune_children({{detail::table_of<Child>()}, {detail::table_of<More>()}...});
  }
  /// The same for one of several dynamic kinds.
  template <Object Child>
  Task<> prune(const OwnedSource<Child>& children) const {
    return prune_children({from(children)});
  }

  /// A copy of the object's status, to change. What changed is written when the reconcile ends,
  /// also when it throws, and is merged with what others wrote meanwhile. For a dynamic object this
  /// is a Json.
  [[nodiscard]] auto& status() const
    requires requires(T object) { object.status; } || std::same_as<T, DynamicObject>
  {
    if constexpr (std::same_as<T, DynamicObject>) {
      return *static_cast<Json*>(status_draft());
    } else {
      return *static_cast<decltype(T::status)*>(status_draft());
    }
  }
  /// Writes those changes now, as before a step that must not be repeated.
  Task<> flush_status() const { return write_status(); }

  /// Sets a condition in `status()`, with its generation and its transition time.
  void set_condition(std::string_view type, ConditionStatus state, std::string_view reason,
                     std::string_view message = {}) const
    requires detail::HasConditions<T>
  {
    draft_condition(type, state, reason, message);
  }
  void set_condition(std::string_view type, std::same_as<bool> auto holds, std::string_view reason,
                     std::string_view message = {}) const {
    set_condition(type, holds ? ConditionStatus::true_ : ConditionStatus::false_, reason, message);
  }

  /// Records a Kubernetes Event on the object, in the background. `reason` is a word in CamelCase.
  void record(EventType type, std::string_view reason, std::string_view message) const {
    record_event(type, reason, message);
  }
};

}  // namespace kubeloop
