#pragma once

#include <kubeloop/events/event_recorder.hpp>
#include <vector>

#include "events/recently_used.hpp"

namespace kubeloop::detail {

/// One call of `record`.
struct Occurrence {
  EventSubject subject{};
  EventType type{};
  std::string reason{};
  std::string message{};
  TimePoint at{};
  WallTime wall_time{};
  /// Keeps the names of two recorders apart.
  std::uint64_t random{};
};

/// The state that one Event object should have.
struct EventWrite {
  Occurrence latest{};
  std::string name{};
  WallTime first{};
  std::int32_t count{};
  /// Whether an earlier write was for the same object.
  bool is_repeat = false;
};

/// Decides which Event an occurrence belongs to, and whether it is written. No I/O and no clock.
class EventCorrelator {
 public:
  /// How many Events, reasons and objects are remembered.
  static constexpr std::size_t memory = 4096;

  EventCorrelator(int burst, Duration refill) : burst_(burst), refill_(refill) {}

  /// Empty if the rate limit holds it back. It then still counts in the next write of its Event.
  std::optional<EventWrite> observe(Occurrence occurrence);

 private:
  struct Series {
    /// These two end the Event's name.
    std::int64_t stamp = 0;
    std::uint32_t random = 0;
    std::int32_t count = 0;
    WallTime first;
    bool written = false;
  };
  struct Similar {
    std::vector<std::size_t> message_hashes;
    TimePoint last;
  };
  struct Allowance {
    double spent = 0;
    TimePoint as_of;
  };

  bool must_combine(std::string_view reason_key, const Occurrence& occurrence);
  bool take_token(std::string_view object_key, TimePoint now);
  Series new_series(const Occurrence& occurrence);

  int burst_;
  Duration refill_;
  RecentlyUsed<Series, memory> series_;
  RecentlyUsed<Similar, memory> similar_;
  RecentlyUsed<Allowance, memory> allowances_;
  std::int64_t last_stamp_ = 0;
};

/// Valid UTF-8 of at most `limit` bytes. A text that was cut ends in "...".
std::string fit_event_text(std::string_view text, std::size_t limit);

inline constexpr std::size_t longest_event_reason = 128;
inline constexpr std::size_t longest_event_message = 1024;

}  // namespace kubeloop::detail
