#pragma once

#include <cstdint>
#include <functional>
#include <kubeloop/loop/task_group.hpp>
#include <memory>

namespace kubeloop::test {

/// A loop with real sockets that runs on the test's own thread, and only inside the calls
/// below. So a test reads from top to bottom, and shares state with its servers without locks.
/// Each call throws if it takes more than a minute, or if a background task has failed.
class SocketLoop {
 public:
  /// A task that is cancelled and awaited when this is destroyed.
  class Background {
   public:
    Background(SocketLoop& loop, Task<> task);
    Background(const Background&) = delete;
    Background& operator=(const Background&) = delete;
    ~Background();

    [[nodiscard]] bool done() const { return handle_.done(); }
    void stop();

   private:
    SocketLoop& loop_;
    TaskHandle handle_;
  };

  enum class Clock : std::uint8_t {
    real,
    /// Moves only by `advance`, and over a wait of up to two seconds when nothing else is ready. So
    /// no longer limit runs out because the machine is slow.
    held,
  };

  explicit SocketLoop(Clock clock = Clock::real);
  SocketLoop(const SocketLoop&) = delete;
  SocketLoop& operator=(const SocketLoop&) = delete;
  ~SocketLoop();

  [[nodiscard]] const Loop& loop() const;
  [[nodiscard]] Background spawn(Task<> task) { return {*this, std::move(task)}; }

  template <class T>
  T run(Task<T> task) {
    return detail::result_of(std::move(task), [this](Task<> inner) { finish(std::move(inner)); });
  }
  /// Looks at `condition` after every piece of work.
  void run_until(const std::function<bool()>& condition);
  /// Runs what is ready, and what that makes ready, with no wait.
  void run_ready();
  /// Lets time pass on a held clock, without waiting for sockets.
  void advance(Duration duration);

 private:
  void finish(Task<> task);

  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace kubeloop::test
