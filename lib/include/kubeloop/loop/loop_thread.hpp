#pragma once

#include <kubeloop/loop/loop.hpp>
#include <memory>

namespace kubeloop {

/// A loop on a thread of its own, for programs that do not use Asio.
class LoopThread {
 public:
  /// Starts the thread at once.
  LoopThread();
  LoopThread(const LoopThread&) = delete;
  LoopThread& operator=(const LoopThread&) = delete;
  /// Stops, dropping any failure. Destroy what was made on the loop, such as clients, before this.
  ~LoopThread();

  /// Give this to what is to run on the thread, such as a Client.
  [[nodiscard]] const Loop& loop() const;

  /// Runs `task` on the loop and blocks until it ends. Never call it from the loop itself.
  template <class T>
  T run(Task<T> task) {
    return detail::result_of(std::move(task), [this](Task<> inner) { finish(std::move(inner)); });
  }

  /// Starts a task in the background. If one fails, all are cancelled and `stop` rethrows.
  void spawn(Task<> task);

  /// Cancels the spawned tasks, waits for them, and ends the thread.
  void stop();

 private:
  void finish(Task<> task);

  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace kubeloop
