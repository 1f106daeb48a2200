#pragma once

#include <cstddef>
#include <functional>
#include <kubeloop/loop/loop.hpp>
#include <memory>
#include <vector>

namespace kubeloop {

namespace detail {
struct Child;
class Children;
}  // namespace detail

/// Refers to a spawned task. Use it on that task's loop. Dropping it changes nothing.
class TaskHandle {
 public:
  TaskHandle() = default;

  /// Asks the task to end. That is not a failure of its group.
  void cancel() const;
  /// Whether the task has ended, in any way. True for a handle that refers to none.
  [[nodiscard]] bool done() const { return child_.expired(); }

 private:
  friend class detail::Children;
  std::weak_ptr<detail::Child> child_;
};

/// Tasks that run side by side and end together. `with_task_group` makes one.
class TaskGroup {
 public:
  explicit TaskGroup(detail::Children& children) : children_(children) {}
  TaskGroup(const TaskGroup&) = delete;
  TaskGroup& operator=(const TaskGroup&) = delete;

  /// Adds a task to the group. It starts once the caller has suspended; in a cancelled group,
  /// never.
  TaskHandle spawn(Task<> task);
  /// Cancels every task of the group, its body too. The group then ends without an exception.
  void cancel();

 private:
  detail::Children& children_;
};

/// Runs `body`, and returns only when it and all that it spawned have ended. The first failure
/// cancels the rest and is rethrown. Cancelling the caller cancels them all.
///
/// Spawned tasks can outlive the body's own variables: declare what they share outside it.
Task<> with_task_group(std::function<Task<>(TaskGroup&)> body);

/// Runs the tasks as one group.
Task<> run_all(std::vector<Task<>> tasks);

template <class... More>
Task<> run_all(Task<> first, More... more) {
  std::vector<Task<>> tasks;
  tasks.push_back(std::move(first));
  (tasks.push_back(std::move(more)), ...);
  return run_all(std::move(tasks));
}

}  // namespace kubeloop
