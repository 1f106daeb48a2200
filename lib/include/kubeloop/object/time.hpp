#pragma once

#include <algorithm>
#include <chrono>
#include <compare>
#include <cstdint>
#include <iosfwd>
#include <kubeloop/base/duration.hpp>
#include <kubeloop/base/error.hpp>
#include <string>
#include <string_view>

namespace kubeloop {
namespace detail {

/// What Time and MicroTime share. `Derived` is the class and `Unit` its precision.
template <class Derived, class Unit>
class Timestamp {
 public:
  Timestamp() = default;
  /// From a WallTime or any other time of the system clock, rounded down.
  template <class Precision>
  Timestamp(std::chrono::sys_time<Precision> time) : time_(std::chrono::floor<Unit>(time)) {}

  /// Reads RFC 3339 with any offset and any number of fraction digits. Throws DecodeError.
  static Derived parse(std::string_view text);
  /// Throws DecodeError outside the years 0000 to 9999.
  static Derived from_unix(std::int64_t seconds, std::int32_t nanos = 0);

  /// `is_set` and `bool` are false for a time that is unset, as a default one is.
  [[nodiscard]] bool is_set() const { return time_ != unset; }
  explicit operator bool() const { return is_set(); }

  /// RFC 3339 in UTC, as an API server writes it.
  [[nodiscard]] std::string to_string() const;
  /// The whole seconds since 1970 began in UTC, rounded down.
  [[nodiscard]] std::int64_t unix_seconds() const {
    return std::chrono::floor<std::chrono::seconds>(time_).time_since_epoch().count();
  }
  /// The part after `unix_seconds`, never negative.
  [[nodiscard]] std::int32_t nanos() const {
    const Duration fraction = time_ - std::chrono::floor<std::chrono::seconds>(time_);
    return static_cast<std::int32_t>(fraction.count());
  }
  /// The time for use with std::chrono. A WallTime spans only the years 1678 to 2261, so test
  /// `is_set` before mixing the two.
  [[nodiscard]] std::chrono::sys_time<Unit> time_point() const { return time_; }

  /// `==` and `<=>` compare moments, whatever offsets they were written with.
  friend bool operator==(const Derived& left, const Derived& right) {
    return left.time_point() == right.time_point();
  }
  friend std::strong_ordering operator<=>(const Derived& left, const Derived& right) {
    return left.time_point() <=> right.time_point();
  }

  /// `+` and `-` move the time, and round the result down. An unset time stays unset, and so
  /// earlier than any other.
  friend Derived operator+(const Derived& time, Duration duration) {
    return time ? Derived(time.time_point() + std::chrono::floor<Unit>(duration)) : time;
  }
  friend Derived operator-(const Derived& time, Duration duration) {
    return time ? Derived(time.time_point() - std::chrono::ceil<Unit>(duration)) : time;
  }
  /// The time between the two. It is at most the 292 years that a Duration holds, as for the time
  /// since one that is unset.
  friend Duration operator-(const Derived& later, const Derived& earlier) {
    constexpr Unit longest = std::chrono::floor<Unit>(Duration::max());
    return std::clamp(later.time_point() - earlier.time_point(), -longest, longest);
  }

 private:
  static constexpr std::chrono::sys_seconds unset{std::chrono::seconds{-62'135'596'800}};

  std::chrono::sys_time<Unit> time_{unset};
};

}  // namespace detail

/// A moment in whole seconds: "2024-01-02T03:04:05Z". A default-constructed one is unset, and is
/// left out or written as null. As in Go, that is the same as 0001-01-01T00:00:00Z.
class Time : public detail::Timestamp<Time, std::chrono::seconds> {
 public:
  using Timestamp::Timestamp;
};

/// A Time in microseconds, always written with six fraction digits.
class MicroTime : public detail::Timestamp<MicroTime, std::chrono::microseconds> {
 public:
  using Timestamp::Timestamp;
};

/// Writes `to_string`, or "unset".
std::ostream& operator<<(std::ostream& out, const Time& time);
std::ostream& operator<<(std::ostream& out, const MicroTime& time);

extern template class detail::Timestamp<Time, std::chrono::seconds>;
extern template class detail::Timestamp<MicroTime, std::chrono::microseconds>;

}  // namespace kubeloop
