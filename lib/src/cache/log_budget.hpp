#pragma once

#include <bit>
#include <cstdint>

namespace kubeloop::detail {

/// Thins out a warning that may come for every object: the first ten are logged, and then the 16th,
/// the 32nd and so on.
class LogBudget {
 public:
  /// Counts one occurrence, and says whether to log it.
  bool spend() {
    ++count_;
    return count_ <= 10 || std::has_single_bit(count_);
  }
  [[nodiscard]] std::uint64_t count() const { return count_; }

 private:
  std::uint64_t count_ = 0;
};

}  // namespace kubeloop::detail
