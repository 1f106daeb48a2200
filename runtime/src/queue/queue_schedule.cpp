#include <algorithm>
#include <kubeloop/base/error.hpp>
#include <kubeloop/loop/signal.hpp>
#include <kubeloop/queue/detail/queue_schedule.hpp>
#include <limits>

namespace kubeloop::detail {
namespace {

std::pair<std::int64_t, std::uint64_t> queue_rank(const QueueEntry& entry) {
  return {-std::int64_t{entry.priority}, entry.ticket};
}

}  // namespace

/// A place in the line of waiting workers. Only the first in line is ever woken, so a key costs one
/// wake-up however many workers are idle. Whoever leaves the line, served or cancelled, passes the
/// wake-up on.
class QueueSchedule::Taker {
 public:
  explicit Taker(QueueSchedule& schedule)
      : schedule_(&schedule), place_(schedule.takers_.insert(schedule.takers_.end(), this)) {}
  Taker(const Taker&) = delete;
  Taker& operator=(const Taker&) = delete;
  ~Taker() {
    if (abandoned()) return;
    schedule_->takers_.erase(place_);
    schedule_->wake_first_taker();
  }

  Task<> wait() { return woken_.wait(); }
  void wake() { woken_.notify_all(); }

  [[nodiscard]] bool abandoned() const { return schedule_ == nullptr; }
  void abandon() {
    schedule_ = nullptr;
    wake();
  }

 private:
  QueueSchedule* schedule_;
  std::list<Taker*>::iterator place_;
  Signal woken_;
};

QueueSchedule::QueueSchedule(Loop loop, RateLimiter limiter)
    : loop_(std::move(loop)), limiter_(std::move(limiter)) {
  if (!limiter_) {
    throw InvalidArgument("a work queue needs a rate limiter, such as exponential_limiter()");
  }
}

QueueSchedule::~QueueSchedule() {
  for (Taker* taker : takers_) taker->abandon();
}

void QueueSchedule::add(QueueEntry& entry, Duration delay, int priority) {
  using Waiting = QueueEntry::Waiting;
  if (entry.waiting == Waiting::due) {
    if (priority <= entry.priority) return;
    withdraw(entry);
    entry.priority = priority;
    make_due(entry);
    return;
  }

  entry.priority = entry.waiting == Waiting::no ? priority : std::max(entry.priority, priority);
  if (delay <= Duration::zero()) {
    withdraw(entry);
    make_due(entry);
  } else if (const TimePoint when = loop_.after(delay);
             entry.waiting == Waiting::no || when < entry.due_at) {
    if (entry.waiting == Waiting::delayed) delayed_.erase({entry.due_at, entry.ticket});
    entry.waiting = Waiting::delayed;
    entry.due_at = when;
    entry.ticket = ++tickets_;
    delayed_.emplace(std::pair(when, entry.ticket), &entry);
  }
  set_alarm();
}

void QueueSchedule::add_after_failure(QueueEntry& entry, Duration delay, int priority) {
  if (entry.retries < std::numeric_limits<int>::max()) ++entry.retries;
  add(entry, delay, priority);
  if (entry.waiting == QueueEntry::Waiting::delayed && !std::exchange(entry.backing_off, true)) {
    ++backing_off_;
  }
}

QueueEntry* QueueSchedule::try_take() {
  if (runnable_.empty()) return nullptr;
  QueueEntry* entry = runnable_.begin()->second;
  spare_ = runnable_.extract(runnable_.begin());
  entry->waiting = QueueEntry::Waiting::no;
  entry->running = true;
  --due_;
  ++running_;
  return entry;
}

Task<QueueEntry*> QueueSchedule::take() {
  if (shut_down_ || !runnable_.empty()) co_return try_take();
  Taker taker(*this);
  while (!shut_down_ && runnable_.empty()) {
    co_await taker.wait();
    if (taker.abandoned()) throw_cancelled();
  }
  co_return try_take();
}

void QueueSchedule::finish(QueueEntry& entry) {
  entry.running = false;
  --running_;
  if (entry.waiting == QueueEntry::Waiting::due) offer(entry);
}

void QueueSchedule::shut_down() {
  shut_down_ = true;
  runnable_.clear();
  delayed_.clear();
  due_ = 0;
  backing_off_ = 0;
  set_alarm();
  wake_first_taker();
}

void QueueSchedule::make_due(QueueEntry& entry) {
  entry.waiting = QueueEntry::Waiting::due;
  entry.ticket = ++tickets_;
  ++due_;
  if (!entry.running) offer(entry);
}

void QueueSchedule::offer(QueueEntry& entry) {
  if (spare_.empty()) {
    runnable_.emplace_hint(runnable_.end(), queue_rank(entry), &entry);
  } else {
    spare_.key() = queue_rank(entry);
    spare_.mapped() = &entry;
    runnable_.insert(runnable_.end(), std::exchange(spare_, {}));
  }
  wake_first_taker();
}

void QueueSchedule::withdraw(QueueEntry& entry) {
  if (entry.waiting == QueueEntry::Waiting::due) {
    runnable_.erase(queue_rank(entry));
    --due_;
  } else if (entry.waiting == QueueEntry::Waiting::delayed) {
    delayed_.erase({entry.due_at, entry.ticket});
    if (std::exchange(entry.backing_off, false)) --backing_off_;
  }
  entry.waiting = QueueEntry::Waiting::no;
}

void QueueSchedule::release_delayed() {
  const TimePoint now = loop_.now();
  while (!delayed_.empty() && delayed_.begin()->second->due_at <= now) {
    QueueEntry& entry = *delayed_.begin()->second;
    withdraw(entry);
    make_due(entry);
  }
  alarm_at_ = TimePoint::max();
  set_alarm();
}

void QueueSchedule::set_alarm() {
  const TimePoint next = delayed_.empty() ? TimePoint::max() : delayed_.begin()->second->due_at;
  if (next == std::exchange(alarm_at_, next)) return;
  alarm_ = next == TimePoint::max() ? Alarm() : loop_.call_at(next, [this] { release_delayed(); });
}

void QueueSchedule::wake_first_taker() {
  if (!takers_.empty() && (shut_down_ || !runnable_.empty())) takers_.front()->wake();
}

}  // namespace kubeloop::detail
