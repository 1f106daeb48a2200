#pragma once

#include <concepts>
#include <cstddef>
#include <kubeloop/loop/loop.hpp>
#include <kubeloop/queue/detail/queue_schedule.hpp>
#include <kubeloop/queue/rate_limiter.hpp>
#include <optional>
#include <unordered_map>
#include <utility>

namespace kubeloop {

/// How a WorkQueue treats keys that fail.
struct WorkQueueOptions {
  /// Gives the delays of `add_rate_limited`.
  RateLimiter rate_limiter = exponential_limiter();
};

/// Hands keys to workers, so that no key is worked on twice at once and no request for one is lost.
///
/// A key waits at most once, with the highest priority and the earliest time that were asked for.
/// So `add` ends a delay. A key that is added while it runs is handed out again afterwards. Higher
/// priorities always go first; equal ones go in the order in which they became due at that
/// priority.
///
/// `Key` needs copying, `std::hash` and `==`. A queue belongs to one loop: from other threads,
/// reach it with `Loop::post`. It must outlive its items. Destroying it cancels the calls of `get`.
template <class Key>
class WorkQueue {
 public:
  /// The right to work on a key. The key counts as running until the item is destroyed.
  class Item {
   public:
    Item(Item&& other) noexcept
        : queue_(other.queue_),
          entry_(std::exchange(other.entry_, nullptr)),
          priority_(other.priority_) {}
    Item& operator=(Item&& other) noexcept {
      Item taken(std::move(other));
      std::swap(queue_, taken.queue_);
      std::swap(entry_, taken.entry_);
      std::swap(priority_, taken.priority_);
      return *this;
    }
    ~Item() {
      if (entry_ != nullptr) queue_->finish(*entry_);
    }

    /// The key to work on. It is valid for as long as the item is.
    [[nodiscard]] const Key& key() const { return stored_key(*entry_).key; }
    /// The priority that the key waited with.
    [[nodiscard]] int priority() const { return priority_; }

   private:
    friend class WorkQueue;
    Item(WorkQueue& queue, detail::QueueEntry& entry)
        : queue_(&queue), entry_(&entry), priority_(entry.priority) {}

    WorkQueue* queue_;
    detail::QueueEntry* entry_;
    int priority_;
  };

  /// An empty queue, which takes the time for its delays from `loop`.
  explicit WorkQueue(Loop loop, WorkQueueOptions options = {})
      : schedule_(std::move(loop), std::move(options.rate_limiter)) {}

  /// Makes the key due now. After `shut_down` it does nothing.
  void add(const Key& key, int priority = 0) { add_after(key, Duration::zero(), priority); }

  /// Makes the key due after `delay`. A delay of zero or less is none.
  void add_after(const Key& key, Duration delay, int priority = 0) {
    if (!is_shut_down()) schedule_.add(entry_of(key), delay, priority);
  }

  /// Counts a failure of the key, and adds it after the delay that the rate limiter gives.
  void add_rate_limited(const Key& key, int priority = 0) {
    if (!is_shut_down()) retry_after(key, schedule_.next_backoff(retries(key)), priority);
  }

  /// The same, for a failure that brings its own delay. The rate limiter is not asked.
  void retry_after(const Key& key, Duration delay, int priority = 0) {
    if (!is_shut_down()) schedule_.add_after_failure(entry_of(key), delay, priority);
  }

  /// Clears the key's count of failures, which takes memory until then. A waiting key still waits.
  void forget(const Key& key) {
    const auto found = entries_.find(hashed(key));
    if (found == entries_.end()) return;
    found->second.retries = 0;
    if (found->second.blank()) entries_.erase(found);
  }

  /// The failures of the key since it was last forgotten.
  [[nodiscard]] int retries(const Key& key) const {
    const auto found = entries_.find(hashed(key));
    return found == entries_.end() ? 0 : found->second.retries;
  }

  /// Waits for a key. Empty once the queue is shut down. A cancelled call takes nothing.
  /// With a key at hand it does not suspend, so a worker should `co_await yield()` between items.
  Task<std::optional<Item>> get() {
    detail::QueueEntry* entry = co_await schedule_.take();
    co_return item_of(entry);
  }

  /// Empty if no key can run now.
  std::optional<Item> try_get() { return item_of(schedule_.try_take()); }

  /// Drops the keys that wait, ignores later ones, and ends every `get`. Items stay valid.
  void shut_down() {
    schedule_.shut_down();
    for (auto& [key, entry] : entries_) {
      entry = {.key = &key, .running = entry.running};
    }
    std::erase_if(entries_, [](const auto& pair) { return pair.second.blank(); });
  }

  /// Whether `shut_down` has been called, which cannot be undone.
  [[nodiscard]] bool is_shut_down() const { return schedule_.is_shut_down(); }
  /// The keys that are due, those that wait for their own running item included.
  [[nodiscard]] std::size_t size() const { return schedule_.due(); }
  /// The items that exist.
  [[nodiscard]] std::size_t running() const { return schedule_.running(); }
  /// The keys that wait for a later time.
  [[nodiscard]] std::size_t delayed() const { return schedule_.delayed(); }
  /// Those of the delayed keys that are owed a retry after a failure.
  [[nodiscard]] std::size_t backing_off() const { return schedule_.backing_off(); }

 private:
  /// A key is hashed once on its way through the queue.
  template <class Held>
  struct Hashed {
    Held key;
    std::size_t hash;
  };
  struct ByHashed {
    using is_transparent = void;
    std::size_t operator()(const auto& hashed) const noexcept { return hashed.hash; }
    bool operator()(const auto& left, const auto& right) const { return left.key == right.key; }
  };
  using Entries = std::unordered_map<Hashed<Key>, detail::QueueEntry, ByHashed, ByHashed>;

  static Hashed<const Key&> hashed(const Key& key) { return {key, std::hash<Key>()(key)}; }

  static const Hashed<Key>& stored_key(const detail::QueueEntry& entry) {
    return *static_cast<const Hashed<Key>*>(entry.key);
  }

  detail::QueueEntry& entry_of(const Key& key) {
    const auto wanted = hashed(key);
    auto found = entries_.find(wanted);
    if (found != entries_.end()) return found->second;
    if (spare_.empty()) {
      found = entries_.try_emplace({key, wanted.hash}).first;
    } else {
      spare_.key().key = key;
      spare_.key().hash = wanted.hash;
      found = entries_.insert(std::move(spare_)).position;
    }
    return found->second = {.key = &found->first};
  }

  std::optional<Item> item_of(detail::QueueEntry* entry) {
    if (entry == nullptr) return std::nullopt;
    return Item(*this, *entry);
  }

  void finish(detail::QueueEntry& entry) {
    schedule_.finish(entry);
    if (!entry.blank()) return;
    auto left = entries_.extract(stored_key(entry));
    if constexpr (std::default_initializable<Key>) {
      left.key().key = Key();
      spare_ = std::move(left);
    }
  }

  Entries entries_;
  /// The last entry that left, whose memory the next one takes.
  typename Entries::node_type spare_;
  detail::QueueSchedule schedule_;
};

}  // namespace kubeloop
