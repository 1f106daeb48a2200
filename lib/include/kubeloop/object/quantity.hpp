#pragma once

#include <compare>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <kubeloop/base/error.hpp>
#include <string>
#include <string_view>

namespace kubeloop {

/// An exact amount of a resource, such as "100m" or "1.5Gi". It holds up to 38 significant digits,
/// from 1e-9 to below 1e1000; a result that needs more throws InvalidArgument.
///
/// A default-constructed Quantity is unset, and left out of an object. It counts as zero in
/// arithmetic, but like an empty optional it equals no set Quantity and sorts before all of them.
class Quantity {
 public:
  /// The family of suffixes that `to_string` prefers: 12M, 12Mi or 12e6.
  enum class Format : std::uint8_t { decimal, binary, exponent };

  Quantity() = default;
  /// As `parse`, so that `{{"cpu", "100m"}}` makes a map of resources.
  Quantity(const char* text) : Quantity(parse(text)) {}
  Quantity(std::nullptr_t) = delete;

  /// Reads as an API server does: what is finer than 1e-9 rounds away from zero, and a value with
  /// a binary suffix stops at 2^63 - 1. Throws DecodeError.
  static Quantity parse(std::string_view text);
  /// Whole units: 2000 is "2k" in the decimal format.
  static Quantity from_integer(std::int64_t value, Format format = Format::decimal);
  /// Thousandths: 250 is "250m".
  static Quantity from_milli(std::int64_t value);
  /// With binary suffixes: 1048576 is "1Mi".
  static Quantity from_bytes(std::int64_t value) { return from_integer(value, Format::binary); }

  /// `is_set` and `bool` are false only for an unset Quantity, and true for one that is "0".
  [[nodiscard]] bool is_set() const { return set_; }
  explicit operator bool() const { return set_; }
  /// Whether the amount is zero. True when unset, too.
  [[nodiscard]] bool is_zero() const { return low_ == 0 && high_ == 0; }
  /// The family of suffixes that it was read or made with. Comparisons ignore it.
  [[nodiscard]] Format format() const { return format_; }

  /// The canonical text: 1.5 is "1500m" and 1.5Gi is "1536Mi". Unset gives "0".
  [[nodiscard]] std::string to_string() const;
  /// In whole units, rounded away from zero. Throws InvalidArgument if that does not fit.
  [[nodiscard]] std::int64_t value() const;
  /// In thousandths, rounded away from zero. Throws InvalidArgument if that does not fit.
  [[nodiscard]] std::int64_t milli_value() const;
  /// The nearest double.
  [[nodiscard]] double to_double() const;

  /// `+=` and `-=` are exact. The result keeps the format of its left side, unless that is zero.
  Quantity& operator+=(const Quantity& other);
  Quantity& operator-=(const Quantity& other) { return *this += -other; }
  /// Exact, and keeps the format. An unset Quantity stays unset.
  Quantity& operator*=(std::int64_t factor);
  /// A fraction would silently be cut to an integer.
  Quantity& operator*=(std::floating_point auto) = delete;
  /// The same amount with the other sign.
  Quantity operator-() const;

  /// `+`, `-` and `*` give what the assignments above would.
  friend Quantity operator+(Quantity left, const Quantity& right) { return left += right; }
  friend Quantity operator-(Quantity left, const Quantity& right) { return left -= right; }
  friend Quantity operator*(Quantity left, std::integral auto right) { return left *= right; }
  friend Quantity operator*(std::integral auto left, Quantity right) { return right *= left; }

  /// `==` and `<=>` go by value: "1Ki" equals "1024".
  bool operator==(const Quantity& other) const {
    return low_ == other.low_ && high_ == other.high_ && exponent_ == other.exponent_ &&
           negative_ == other.negative_ && set_ == other.set_;
  }
  std::weak_ordering operator<=>(const Quantity& other) const;

  /// Writes `to_string`, or "unset".
  friend std::ostream& operator<<(std::ostream& out, const Quantity& quantity);

 private:
  struct Number;

  // The value is ±(high_ * 2^64 + low_) * 10^exponent_, and the digits never end in a zero.
  std::uint64_t low_{};
  std::uint64_t high_{};
  std::int16_t exponent_{};
  Format format_{};
  bool negative_{};
  bool set_{};
};

}  // namespace kubeloop
