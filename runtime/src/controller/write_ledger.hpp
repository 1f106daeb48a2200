#pragma once

#include <deque>
#include <kubeloop/base/duration.hpp>
#include <kubeloop/object/object_key.hpp>
#include <map>
#include <mutex>

namespace kubeloop::detail {

class InformerCore;

/// How a cache will show that it has taken in one acknowledged write.
struct Expectation {
  enum class Sign : std::uint8_t {
    /// It reaches `resource_version`.
    version,
    /// The object with `uid` is not in it, or is as new as `resource_version` if that is set.
    absence,
    /// The object with `uid` is not in it, or is marked as being deleted.
    deletion,
  };

  ObjectKey key{};
  Sign sign{};
  std::string resource_version{};
  std::string uid{};
  /// It is dropped then, so that a server whose versions went back cannot block reads for ever.
  TimePoint expires{};
};

/// The writes of one controller that its caches do not show yet. Thread-safe.
///
/// A cache takes changes in order, so expectations are met in order: each has a ticket, and a
/// reader waits for the ticket of the last write that concerns it.
class WriteLedger {
 public:
  using Ticket = std::uint64_t;

  void expect(const InformerCore& cache, Expectation expectation, TimePoint now);

  /// That of the last write to `key`, or to any object if it is null.
  [[nodiscard]] Ticket last_ticket(const InformerCore& cache, const ObjectKey* key);
  [[nodiscard]] bool is_met(const InformerCore& cache, Ticket ticket, TimePoint now);

 private:
  struct Account {
    std::deque<Expectation> open;
    /// The ticket just before the first open one.
    Ticket met = 0;
    std::map<ObjectKey, Ticket> last_of_key;

    void settle(const InformerCore& cache, TimePoint now);
  };

  std::mutex mutex_;
  std::map<const InformerCore*, Account> accounts_;
};

}  // namespace kubeloop::detail
