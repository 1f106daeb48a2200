#pragma once

#include <deque>
#include <kubeloop/client/token_bucket.hpp>
#include <kubeloop/queue/rate_limiter.hpp>
#include <set>
#include <unordered_map>

#include "controller/echoes.hpp"
#include "controller/reconcile_report.hpp"

namespace kubeloop::detail {

/// Decides when each key of one loop runs: after triggers, debounces, echoes, failures and timers.
/// Knows no sockets and no clock. Its orders are for a queue in which a key waits once, with the
/// highest priority and the earliest time.
class KeyScheduler {
 public:
  /// Retries that fall due together go at this rate, after a burst. Each that succeeds lets two
  /// more go at once, so the end of an outage is soon made good.
  static constexpr double retries_per_second = 10;
  static constexpr int retry_burst = 100;

  struct Order {
    ObjectKey key{};
    int priority = 0;
    Duration delay{};

    bool operator==(const Order&) const = default;
  };
  using Orders = std::vector<Order>;

  struct Start {
    std::vector<Trigger> triggers{};
    /// How many reconciles of the key have failed in a row.
    int retries = 0;
  };

  explicit KeyScheduler(RateLimiter backoff) : backoff_(std::move(backoff)) {}

  /// Whether the key should be queued now.
  [[nodiscard]] bool triggered(const ObjectKey& key, Trigger reason, int priority);
  /// For a reason that has a debounce. The key waits, unless something else runs it sooner.
  void debounced(const ObjectKey& key, Trigger reason, TimePoint now);
  /// The queue has handed the key out, so triggers from now on need no place in it.
  void taken(const ObjectKey& key) { keys_[key].running = true; }
  /// Empty for a retry that must wait for the budget.
  [[nodiscard]] std::optional<Start> start(const ObjectKey& key, int priority, TimePoint now);
  [[nodiscard]] Orders finished(const ReconcileReport& report, TimePoint now);
  /// One of the controller's caches has loaded, failed, come or gone.
  [[nodiscard]] Orders caches_changed();

  /// Drops all that it holds for a key which is not to run here, or for several.
  void forget(const ObjectKey& key);
  void forget_where(const std::function<bool(const ObjectKey&)>& has_left);

  /// The retries that waited for the budget and may go now.
  [[nodiscard]] Orders release_retries(TimePoint now);
  /// When to call that next, if any wait.
  [[nodiscard]] std::optional<TimePoint> next_release(TimePoint now) const;

  /// The keys whose debounce is over.
  [[nodiscard]] Orders release_debounced(TimePoint now);
  /// When to call that next, if any wait.
  [[nodiscard]] std::optional<TimePoint> next_debounce_end() const;

  /// Some key is owed a retry, or waits for a cache or a debounce.
  [[nodiscard]] bool owes_work() const { return owed_ > 0 || !held_.empty(); }
  /// How many keys it holds anything for.
  [[nodiscard]] std::size_t size() const { return keys_.size(); }

 private:
  /// What a key that neither runs nor is triggered waits for.
  enum class Wait : std::uint8_t { nothing, timer, backoff, budget, released, cache };

  /// Kept for a key from its first trigger until nothing more is owed to it.
  struct KeyState {
    std::vector<Trigger> triggers;
    /// A trigger was dropped from the full list.
    bool overflowed = false;
    bool running = false;
    Wait wait = Wait::nothing;
    /// That with which it last ran, and the highest that was asked for since.
    int priority = 0;
    std::optional<int> deferred_priority;
    AwaitedEchoes echoes;
    TimePoint echoes_end;
    int retries = 0;
    /// How many backoffs it has waited out since its last success, and when the present one ends.
    int backoffs = 0;
    TimePoint retry_at;
    std::uint64_t cache_changes_seen = 0;
  };

  /// The changes that reach one key with one debounce.
  struct Burst {
    Debounce debounce;
    TimePoint first;
    TimePoint last;
  };
  /// A key's debounced triggers. They all go when the first burst ends.
  struct Held {
    std::vector<Trigger> triggers;
    bool overflowed = false;
    std::vector<Burst> bursts;
    TimePoint end;
  };

  /// Adds what is held for the key to its triggers.
  void unhold(const ObjectKey& key, KeyState& state);
  void set_wait(KeyState& state, Wait wait);
  [[nodiscard]] std::optional<Duration> plan_next(KeyState& state, const ReconcileReport& report,
                                                  TimePoint now);
  [[nodiscard]] bool spend_retry(TimePoint now);
  void drop_if_blank(const ObjectKey& key);
  void expire_echoes(TimePoint now);

  RateLimiter backoff_;
  std::unordered_map<ObjectKey, KeyState> keys_;
  std::size_t owed_ = 0;
  std::unordered_map<ObjectKey, Held> held_;
  std::set<std::pair<TimePoint, ObjectKey>> hold_ends_;
  TokenBucket retry_budget_{retries_per_second, retry_burst};
  std::size_t retry_credits_ = 0;
  std::deque<ObjectKey> over_budget_;
  std::set<ObjectKey> depend_on_caches_;
  std::uint64_t cache_changes_ = 0;
  /// The keys with echoes that had not come when their reconcile ended.
  std::deque<std::pair<TimePoint, ObjectKey>> listening_;
};

}  // namespace kubeloop::detail
