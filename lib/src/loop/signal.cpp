#include <kubeloop/loop/loop.hpp>
#include <kubeloop/loop/signal.hpp>

#include "loop/wakeup.hpp"

namespace kubeloop {
namespace detail {

/// A place in a signal's queue, which either side may leave first.
class SignalWaiter {
 public:
  explicit SignalWaiter(Signal& signal) : signal_(&signal) { signal.waiters_.push_back(this); }
  SignalWaiter(const SignalWaiter&) = delete;
  SignalWaiter& operator=(const SignalWaiter&) = delete;
  ~SignalWaiter() {
    if (signal_ != nullptr) std::erase(signal_->waiters_, this);
  }

  /// The signal has let go of this waiter.
  Wakeup& dismiss() {
    signal_ = nullptr;
    return wakeup_;
  }
  [[nodiscard]] bool dismissed() const { return signal_ == nullptr; }
  Wakeup& wakeup() { return wakeup_; }

 private:
  Signal* signal_;
  Wakeup wakeup_;
};

}  // namespace detail

// NOLINTNEXTLINE(bugprone-exception-escape): only if memory runs out.
Signal::~Signal() {
  for (detail::SignalWaiter* waiter : waiters_) waiter->dismiss().abort();
}

Task<> Signal::wait() {
  detail::SignalWaiter waiter(*this);
  co_await waiter.wakeup().wait();
}

Task<bool> Signal::wait_until(TimePoint deadline) {
  const Loop loop(co_await boost::asio::this_coro::executor);
  detail::SignalWaiter waiter(*this);
  Alarm alarm;
  if (deadline != TimePoint::max()) {
    alarm = loop.call_at(deadline, [&waiter] { waiter.wakeup().fire(); });
  }
  co_await waiter.wakeup().wait();
  co_return waiter.dismissed();
}

void Signal::notify_all() {
  for (detail::SignalWaiter* waiter : waiters_) waiter->dismiss().fire();
  waiters_.clear();
}

}  // namespace kubeloop
