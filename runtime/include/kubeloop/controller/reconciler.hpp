// The contract of a reconciler.
//
// `reconcile` looks at what is wanted and at what is, and closes the gap. It is told of no event:
// changes are merged, a restart replays everything, and a reconcile may be cut short at any
// co_await. So it must reach the right end from any state, and change nothing once it is there.
//
// One key never runs twice at once. A key that is triggered while it runs, runs again afterwards.
// An exception retries it with backoff; see TerminalError and RetryError for the other choices.
//
// A reconciler shares its thread with the caches: wrap whatever blocks in `co_await blocking(...)`.
#pragma once

#include <kubeloop/controller/context.hpp>
#include <kubeloop/controller/result.hpp>
#include <kubeloop/controller/task_context.hpp>

namespace kubeloop {

namespace detail {

/// A reconciler without its types. `object` is null for a key that names none.
class AnyReconciler {
 public:
  AnyReconciler() = default;
  AnyReconciler(const AnyReconciler&) = delete;
  AnyReconciler& operator=(const AnyReconciler&) = delete;
  virtual ~AnyReconciler() = default;

  virtual void detail_declare(Declaration& declaration) = 0;
  virtual Task<Result> detail_reconcile(Reconciliation& run, const void* object) = 0;
  virtual Task<Finalization> detail_finalize(Reconciliation& run, const void* object);
};

void declare_objects(Declaration& declaration, ViewSpec view);
Task<Finalization> missing_finalize();
Task<> do_nothing();

}  // namespace detail

/// Reconciles the objects of kind T. Derive from it, override `reconcile` and mostly `setup` too,
/// and give the class to `Manager::add`.
template <detail::CheckedObject T>
class Reconciler : public detail::AnyReconciler {
 public:
  /// Inside a reconciler, `Setup`, `Context` and `TaskContext` name the forms that know T.
  using Setup = ObjectSetup<T>;
  using Context = ObjectContext<T>;
  using TaskContext = ObjectTaskContext<T>;

  /// Declares all that the reconciler reads and writes besides its own objects. It runs once,
  /// before there is any connection to a cluster.
  virtual void setup(Setup& /*setup*/) {}

  /// Closes the gap between what `object` asks for and what exists. It must reach the right end
  /// from any state, and change nothing once it is there. One key never runs twice at once. An
  /// exception retries the key with backoff.
  virtual Task<Result> reconcile(const T& object, Context& context) = 0;

  /// Runs in place of `reconcile` for a deleted object that has the finalizer of `setup`. It may
  /// run again after it has released it, and for an object that was never reconciled.
  virtual Task<Finalization> finalize(const T& /*object*/, Context& /*context*/) {
    return detail::missing_finalize();
  }

  /// Runs for a key that has no object. A deletion while the operator is down is never seen, so use
  /// this for what is in memory, and a finalizer for all else.
  virtual Task<> gone(const ObjectKey& /*key*/, Context& /*context*/) {
    return detail::do_nothing();
  }

 private:
  void detail_declare(detail::Declaration& declaration) final {
    detail::declare_objects(declaration, detail::erase_view(View<T>{}));
    Setup declaring(declaration);
    setup(declaring);
  }

  Task<Result> detail_reconcile(detail::Reconciliation& run, const void* object) final {
    Context context(run);
    if (object != nullptr) co_return co_await reconcile(*static_cast<const T*>(object), context);
    co_await gone(context.key(), context);
    co_return Result::done();
  }

  Task<Finalization> detail_finalize(detail::Reconciliation& run, const void* object) final {
    Context context(run);
    co_return co_await finalize(*static_cast<const T*>(object), context);
  }
};

/// Reconciles keys that need not name any object: a singleton, or things outside the cluster. Its
/// keys come from `Setup::watches`, `starts_with` and `handle`, and `setup` must give it a name.
class KeyReconciler : public detail::AnyReconciler {
 public:
  /// Gives the controller its name, and declares its keys and all that it touches. It runs once,
  /// before there is any connection to a cluster.
  virtual void setup(Setup& setup) = 0;
  /// As `Reconciler::reconcile`, but it gets only the key, and reads what it needs.
  virtual Task<Result> reconcile(const ObjectKey& key, Context& context) = 0;

 private:
  void detail_declare(detail::Declaration& declaration) final;
  Task<Result> detail_reconcile(detail::Reconciliation& run, const void* object) final;
};

}  // namespace kubeloop
