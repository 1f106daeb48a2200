#pragma once

#include <kubeloop/base/duration.hpp>
#include <kubeloop/base/error.hpp>
#include <kubeloop/loop/task.hpp>

namespace kubeloop {

namespace detail {
Task<> run_with_timeout(Duration limit, Task<> task);
Task<> run_with_cleanup(Task<> task, Task<> cleanup, Duration limit);
}  // namespace detail

/// Runs `task`. At `limit` it is cancelled, and once it has ended TimeoutError is thrown.
/// The task's own result or failure is never hidden.
template <class T>
Task<T> with_timeout(Duration limit, Task<T> task) {
  if (limit == forever) return task;
  return detail::wrapped(std::move(task), [limit](Task<> inner) {
    return detail::run_with_timeout(limit, std::move(inner));
  });
}

/// Runs `task` and then `cleanup`, also when `task` fails or is cancelled. Cancellation does not
/// reach the clean-up; only its own `limit` does. If both fail, the failure of `task` is thrown.
template <class T>
Task<T> with_cleanup(Task<T> task, Task<> cleanup, Duration limit = std::chrono::seconds(10)) {
  return detail::wrapped(std::move(task), [last = std::move(cleanup), limit](Task<> inner) mutable {
    return detail::run_with_cleanup(std::move(inner), std::move(last), limit);
  });
}

}  // namespace kubeloop
