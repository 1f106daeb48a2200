#pragma once

#include <functional>
#include <kubeloop/leader/leader_elector.hpp>
#include <mutex>

namespace kubeloop::detail {

/// One moment on both clocks. The monotonic one stops while a machine is suspended, and the
/// calendar can be set back, so a deadline has passed as soon as either says so.
struct Moment {
  TimePoint steady = TimePoint::min();
  WallTime wall = WallTime::min();

  static Moment now(const Loop& loop) { return {.steady = loop.now(), .wall = loop.wall_time()}; }
  Moment operator+(Duration later) const {
    return {.steady = steady + later, .wall = wall + later};
  }
  [[nodiscard]] bool is_before(const Moment& end) const {
    return steady < end.steady && wall < end.wall;
  }
};

/// A link that lets reads pass at any time, and asks before it sends a write.
class WriteFence : public RoundTripper {
 public:
  /// Throws NotLeader unless a write may go now. It is asked again when a connection is ready.
  using Check = std::function<void(const Loop&)>;

  WriteFence(Check check, std::shared_ptr<RoundTripper> next)
      : check_(std::move(check)), next_(std::move(next)) {}

  Task<HttpResponse> round_trip(HttpRequest request) final;

 protected:
  /// Sends a write that has passed the first check.
  virtual Task<HttpResponse> send_write(HttpRequest request, Loop loop);

 private:
  Task<HttpResponse> write(HttpRequest request);

  Check check_;
  std::shared_ptr<RoundTripper> next_;
};

/// Until when a candidate may act as the leader. Thread-safe.
class Tenure {
 public:
  /// `lease` names the Lease in errors.
  explicit Tenure(std::string lease) : lease_(std::move(lease)) {}

  void set_end(Moment end);
  [[nodiscard]] Moment end() const;
  [[nodiscard]] bool holds(const Loop& loop) const;

  /// A link that lets writes through only while the tenure holds.
  static Middleware fence(std::shared_ptr<const Tenure> tenure);

 private:
  std::string lease_;
  mutable std::mutex mutex_;
  Moment end_;
};

}  // namespace kubeloop::detail
