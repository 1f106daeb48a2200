#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <kubeloop/object/json.hpp>
#include <mutex>
#include <vector>

namespace kubeloop::bench {

/// Counts the work that a subject has done, for a thread that waits for it.
class Tally {
  using Clock = std::chrono::steady_clock;
  using Seconds = std::chrono::duration<double>;

 public:
  void add() {
    const std::scoped_lock lock(mutex_);
    if (++count_ == 1) first_ = Clock::now();
    last_ = Clock::now();
    if (count_ == goal_) reached_.notify_all();
  }

  void add_delay(Seconds delay) {
    const std::scoped_lock lock(mutex_);
    delays_.push_back(delay.count());
  }

  /// Gives the count, the time from the first to the last, and the delays since the last call.
  JsonObject wait_for(std::uint64_t goal) {
    std::unique_lock lock(mutex_);
    goal_ = goal;
    reached_.wait(lock, [this] { return count_ >= goal_; });
    JsonObject report{{"count", count_},
                      {"seconds", Seconds(last_ - first_).count()},
                      {"delays", JsonArray(delays_.begin(), delays_.end())}};
    delays_.clear();
    return report;
  }

 private:
  std::mutex mutex_;
  std::condition_variable reached_;
  std::uint64_t count_ = 0;
  std::uint64_t goal_ = 0;
  Clock::time_point first_;
  Clock::time_point last_;
  std::vector<double> delays_;
};

}  // namespace kubeloop::bench
