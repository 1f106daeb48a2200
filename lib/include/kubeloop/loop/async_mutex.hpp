#pragma once

#include <kubeloop/loop/signal.hpp>
#include <memory>

namespace kubeloop {

/// Keeps the tasks of one loop out of each other's way across awaits.
class AsyncMutex {
  struct Unlock {
    void operator()(AsyncMutex* mutex) const {
      mutex->locked_ = false;
      mutex->unlocked_.notify_all();
    }
  };

 public:
  /// Holds the mutex until it is destroyed.
  using Guard = std::unique_ptr<AsyncMutex, Unlock>;

  /// Waits until the mutex is free, and takes it. It is not recursive. The mutex must outlive the
  /// task and the guard.
  Task<Guard> lock() {
    while (locked_) co_await unlocked_.wait();
    locked_ = true;
    co_return Guard(this);
  }

 private:
  bool locked_ = false;
  Signal unlocked_;
};

}  // namespace kubeloop
