// The part of WorkQueue that does not depend on the type of its keys.
#pragma once

#include <cstddef>
#include <cstdint>
#include <kubeloop/loop/loop.hpp>
#include <kubeloop/queue/rate_limiter.hpp>
#include <list>
#include <map>
#include <utility>

namespace kubeloop::detail {

/// All that a queue knows of one key. A key can be waiting and running at once.
struct QueueEntry {
  enum class Waiting : std::uint8_t { no, delayed, due };

  /// Whether the entry says nothing that its absence would not.
  [[nodiscard]] bool blank() const { return waiting == Waiting::no && !running && retries == 0; }

  const void* key = nullptr;
  TimePoint due_at{};
  /// Breaks ties: the first to arrive is the first to leave.
  std::uint64_t ticket = 0;
  int priority = 0;
  int retries = 0;
  Waiting waiting = Waiting::no;
  bool running = false;
  bool backing_off = false;
};

/// Decides which entry runs next, and when. The caller owns the entries and never moves them.
class QueueSchedule {
 public:
  QueueSchedule(Loop loop, RateLimiter limiter);
  QueueSchedule(const QueueSchedule&) = delete;
  QueueSchedule& operator=(const QueueSchedule&) = delete;
  ~QueueSchedule();

  void add(QueueEntry& entry, Duration delay, int priority);
  void add_after_failure(QueueEntry& entry, Duration delay, int priority);
  Duration next_backoff(int retries) { return limiter_(retries, loop_.now()); }

  /// Marks the next entry as running. Null if none can run.
  QueueEntry* try_take();
  /// Null once shut down.
  Task<QueueEntry*> take();
  void finish(QueueEntry& entry);

  /// Lets go of every entry that is waiting.
  void shut_down();

  [[nodiscard]] bool is_shut_down() const { return shut_down_; }
  [[nodiscard]] std::size_t due() const { return due_; }
  [[nodiscard]] std::size_t running() const { return running_; }
  [[nodiscard]] std::size_t delayed() const { return delayed_.size(); }
  [[nodiscard]] std::size_t backing_off() const { return backing_off_; }

 private:
  class Taker;

  void make_due(QueueEntry& entry);
  void offer(QueueEntry& entry);
  void withdraw(QueueEntry& entry);
  void release_delayed();
  void set_alarm();
  void wake_first_taker();

  Loop loop_;
  RateLimiter limiter_;
  /// The entries that are due and not running, by negated priority and then by ticket.
  std::map<std::pair<std::int64_t, std::uint64_t>, QueueEntry*> runnable_;
  /// The memory of the last that was taken, for the next that comes.
  decltype(runnable_)::node_type spare_;
  std::map<std::pair<TimePoint, std::uint64_t>, QueueEntry*> delayed_;
  std::list<Taker*> takers_;
  Alarm alarm_;
  /// The end of time while no alarm is set.
  TimePoint alarm_at_ = TimePoint::max();
  std::uint64_t tickets_ = 0;
  std::size_t due_ = 0;
  std::size_t running_ = 0;
  std::size_t backing_off_ = 0;
  bool shut_down_ = false;
};

}  // namespace kubeloop::detail
