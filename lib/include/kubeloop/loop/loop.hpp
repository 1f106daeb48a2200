#pragma once

#include <cstdint>
#include <functional>
#include <kubeloop/base/duration.hpp>
#include <kubeloop/loop/task.hpp>
#include <memory>

namespace kubeloop {

namespace detail {
class LoopService;

class PendingAlarm {
 public:
  virtual ~PendingAlarm() = default;
};
}  // namespace detail

/// A callback that is due later. Destroying or replacing the alarm cancels it.
class Alarm {
 public:
  Alarm() = default;

 private:
  friend class Loop;
  std::unique_ptr<detail::PendingAlarm> pending_;
};

/// An executor, with the clock and the random numbers that belong to it. Cheap to copy.
///
/// Everything on one loop must run one piece at a time: use an `io_context` that one thread runs,
/// or a strand. Code that takes time and randomness from here runs repeatably on a ManualLoop.
class Loop {
 public:
  /// Inside a task, `this_loop` gives the Loop, and you need no executor.
  explicit Loop(Executor executor);

  /// For Asio's own calls, such as `co_spawn`.
  [[nodiscard]] const Executor& executor() const { return executor_; }
  /// The time on the monotonic clock, for deadlines. On a ManualLoop it is virtual.
  [[nodiscard]] TimePoint now() const;
  /// `now() + delay`, stopping at the end of time.
  [[nodiscard]] TimePoint after(Duration delay) const;
  /// The time on the calendar, for timestamps. On a ManualLoop it is virtual.
  [[nodiscard]] WallTime wall_time() const;

  /// 64 random bits, which on a ManualLoop follow from its seed. Not for secrets.
  [[nodiscard]] std::uint64_t random() const;
  /// A random duration from `base` up to `base * (1 + spread)`.
  [[nodiscard]] Duration jitter(Duration base, double spread) const;

  /// Runs `callback` on the loop, soon. Safe from any thread.
  void post(std::function<void()> callback) const;
  /// Runs `callback` on the loop at `when`, unless the Alarm has been destroyed by then.
  [[nodiscard]] Alarm call_at(TimePoint when, std::function<void()> callback) const;

 private:
  Executor executor_;
  detail::LoopService* service_;
};

/// The loop that the calling task runs on.
Task<Loop> this_loop();

/// Lets everything else that is ready run first. An await that is ready at once never does.
Task<> yield();

/// Waits on the loop's clock, which on a ManualLoop is virtual. Cancellation ends the wait.
Task<> sleep_for(Duration delay);

}  // namespace kubeloop
