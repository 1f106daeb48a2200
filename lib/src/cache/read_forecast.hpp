#pragma once

#include <algorithm>
#include <atomic>

namespace kubeloop::detail {

/// Tells whether the object of the next watch event will be read, by whether most of the last were.
/// Decoding checks an object too, so one that will be read is best decoded as it arrives, and any
/// other only checked. Thread-safe, though a race may lose a count.
class ReadForecast {
 public:
  /// Counts an arrival, and gives the forecast for it.
  bool arrived() { return add(-1) >= certain / 2; }
  /// An object that arrived was read for the first time.
  void was_read() { add(2); }

 private:
  static constexpr int certain = 8;

  int add(int change) {
    const int score = std::clamp(score_.load(std::memory_order_relaxed) + change, 0, certain);
    score_.store(score, std::memory_order_relaxed);
    return score;
  }

  std::atomic<int> score_ = 0;
};

}  // namespace kubeloop::detail
