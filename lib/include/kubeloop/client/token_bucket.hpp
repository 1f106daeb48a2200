#pragma once

#include <algorithm>
#include <kubeloop/base/duration.hpp>
#include <kubeloop/base/error.hpp>
#include <optional>

namespace kubeloop {

/// Limits a rate, and allows bursts. It starts full, reads no clock, and is not thread-safe.
class TokenBucket {
 public:
  /// Throws InvalidArgument unless both are above zero.
  TokenBucket(double per_second, int burst)
      : per_second_(per_second), burst_(burst), tokens_(burst) {
    const bool valid = per_second > 0 && burst > 0;
    if (!valid) throw InvalidArgument("a token bucket needs a rate and a burst above zero");
  }

  /// Takes a token, on credit if none is left, and says how long to wait before using it.
  /// Callers who wait as told go in the order in which they called.
  Duration reserve(TimePoint now) {
    using Seconds = std::chrono::duration<double>;
    if (!filled_) filled_ = now;
    if (now > *filled_) {
      tokens_ = std::min(burst_, tokens_ + (Seconds(now - *filled_).count() * per_second_));
      filled_ = now;
    }
    tokens_ -= 1;
    if (tokens_ >= 0) return Duration::zero();
    const Seconds wait(-tokens_ / per_second_);
    return wait < Seconds(forever) / 2 ? std::chrono::round<Duration>(wait) : forever;
  }

 private:
  double per_second_;
  double burst_;
  /// As of `filled_`. Below zero while callers wait.
  double tokens_;
  std::optional<TimePoint> filled_;
};

}  // namespace kubeloop
