#pragma once

#include <algorithm>
#include <cstdint>
#include <kubeloop/base/duration.hpp>

namespace kubeloop::detail {

struct PingPolicy {
  Duration interval = std::chrono::seconds(30);
  Duration timeout = std::chrono::seconds(15);
};

/// Decides when a silent peer is pinged, and when it is given up. Knows no sockets and no clock.
class Liveness {
 public:
  enum class Step : std::uint8_t { wait, ping, give_up };

  Liveness(PingPolicy policy, TimePoint now) : policy_(policy) { heard(now); }

  /// Any byte is a sign of life.
  void heard(TimePoint now) {
    pinged_ = false;
    due_ = later(now, policy_.interval);
  }

  /// When to call `step` again, whatever is heard until then.
  [[nodiscard]] TimePoint next_look(TimePoint now) const {
    return std::min(due_, later(now, policy_.interval));
  }

  /// The timeout runs from the ping, so a late call never condemns a peer that was not asked.
  Step step(TimePoint now) {
    if (now < due_) return Step::wait;
    if (pinged_) return Step::give_up;
    pinged_ = true;
    due_ = later(now, policy_.timeout);
    return Step::ping;
  }

 private:
  static TimePoint later(TimePoint now, Duration delay) {
    return delay > TimePoint::max() - now ? TimePoint::max() : now + delay;
  }

  PingPolicy policy_;
  TimePoint due_;
  bool pinged_ = false;
};

}  // namespace kubeloop::detail
