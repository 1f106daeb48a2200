#pragma once

#include <cstdint>
#include <kubeloop/loop/task_group.hpp>
#include <memory>

namespace kubeloop {

/// All that decides a ManualLoop's run, besides its tasks.
struct ManualLoopOptions {
  /// Of the numbers that `Loop::random` and `Loop::jitter` give.
  std::uint64_t seed = 1;
  /// What `Loop::wall_time` gives until time first moves.
  WallTime start = std::chrono::sys_days(std::chrono::year(2025) / 1 / 1);
};

/// A loop for tests. It runs on the caller's thread, its time moves only when told to, and the same
/// seed gives the same run. Every call that runs tasks rethrows the failure of a spawned one.
class ManualLoop {
 public:
  /// Starts no thread. Nothing runs until one of the calls below says so.
  explicit ManualLoop(ManualLoopOptions options = {});
  ManualLoop(const ManualLoop&) = delete;
  ManualLoop& operator=(const ManualLoop&) = delete;
  /// Cancels the spawned tasks and lets them end. Call `stop` first if what they use dies sooner.
  ~ManualLoop();

  /// Give this to the code under test, so that it gets the virtual clock.
  [[nodiscard]] const Loop& loop() const;

  /// Starts a task in the background.
  TaskHandle spawn(Task<> task);

  /// Runs `task` to its end, skipping ahead in time whenever nothing is ready. Throws Error if it
  /// waits for something that cannot happen, or for more than a virtual year.
  template <class T>
  T run(Task<T> task) {
    return detail::result_of(std::move(task), [this](Task<> inner) { finish(std::move(inner)); });
  }

  /// Runs one piece of work that is ready. False if there is none.
  bool run_one();
  /// Runs all that is ready, and all that this makes ready. No time passes.
  void run_until_idle();
  /// Moves time to the next alarm and fires it. False, with no move, if none is due by `limit`.
  bool fire_next_alarm(TimePoint limit = TimePoint::max());
  /// Lets `duration` pass, running everything at the moment that it is due.
  void advance(Duration duration);

  /// Cancels the spawned tasks and runs until they have ended.
  void stop();

 private:
  void finish(Task<> task);

  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace kubeloop
