#pragma once

#include <kubeloop/harness/checks.hpp>
#include <kubeloop/harness/objects.hpp>
#include <kubeloop/manager/manager.hpp>

namespace kubeloop {
namespace fake {

/// The operator broke a rule of the test: it never settled, lacked a permission, or broke an
/// invariant. It is stopped before this is thrown.
class TestFailure : public Error {
 public:
  using Error::Error;
};

}  // namespace fake

/// What `fake::Cluster` and `RealCluster` have in common. A scenario that takes this runs on both,
/// and under `fake::explore`. The operator runs on the test's thread, and only inside `settle`,
/// `advance`, `run_a_while`, `eventually` and `run`.
class TestCluster : public virtual fake::Objects, public fake::Checks {
 public:
  /// Adds a reconciler to the operator. Each start of the operator makes a new R from copies of the
  /// arguments. Share what should survive a restart, such as a stand-in for a cloud, by shared_ptr
  /// or std::ref.
  template <class R, class... Arguments>
  void add(Arguments... arguments) {
    add_reconciler([arguments...](Manager& manager) { manager.add<R>(arguments...); });
  }
  /// Runs for each start of the operator. Webhooks that this adds are called from now on.
  virtual void configure(std::function<void(Manager&)> configuration) = 0;

  /// Runs until no reconcile is running, queued or backing off, and every event is delivered.
  virtual void settle() = 0;
  /// Runs for that long.
  virtual void advance(Duration duration) = 0;
  /// Settles, except under `explore`, where it stops at a random point.
  virtual void run_a_while() = 0;
  /// Ends the operator as a crash does, so that it forgets all. It starts again when it next runs.
  virtual void restart() = 0;
  /// Runs a task, and the operator beside it, until the task ends.
  template <class T>
  T run(Task<T> task) {
    return detail::result_of(std::move(task), [this](Task<> inner) { finish(std::move(inner)); });
  }

  // Checks

  /// Must hold from now on, or fake::TestFailure is thrown. It may read from the cluster.
  virtual void always(std::string claim, std::function<bool()> holds) = 0;
  /// Throws fake::TestFailure unless it holds now.
  virtual void expect(std::string_view claim, bool holds) = 0;
  /// Runs until it holds, and throws fake::TestFailure if that takes longer than `limit`. For what
  /// `settle` does not wait for, such as a timer or a real garbage collector.
  void eventually(std::string_view claim, const std::function<bool()>& holds,
                  Duration limit = std::chrono::minutes(5));

  /// The time on the operator's calendar: virtual on the fake, and the system's on a real server.
  [[nodiscard]] virtual WallTime now() const = 0;

 private:
  virtual void add_reconciler(std::function<void(Manager&)> configuration) = 0;
  virtual void finish(Task<> task) = 0;
};

}  // namespace kubeloop
