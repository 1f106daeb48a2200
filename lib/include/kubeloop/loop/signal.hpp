#pragma once

#include <kubeloop/base/duration.hpp>
#include <kubeloop/loop/task.hpp>
#include <vector>

namespace kubeloop {

namespace detail {
class SignalWaiter;
}

/// A condition variable for the tasks of one loop: `while (!ready) co_await signal.wait();`.
/// It remembers nothing, and is not thread-safe. Destroying it cancels the waits on it.
class Signal {
 public:
  Signal() = default;
  Signal(const Signal&) = delete;
  Signal& operator=(const Signal&) = delete;
  ~Signal();

  /// Waits for the next `notify_all`. One that came earlier does not count.
  Task<> wait();
  /// Like `wait`. False if the deadline came first.
  Task<bool> wait_until(TimePoint deadline);

  /// Ends every wait. The waiters resume later, in the order in which they began to wait.
  void notify_all();

 private:
  friend class detail::SignalWaiter;
  std::vector<detail::SignalWaiter*> waiters_;
};

}  // namespace kubeloop
