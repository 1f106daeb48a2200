#pragma once

#include <cstdint>
#include <iosfwd>
#include <kubeloop/base/error.hpp>
#include <string>
#include <string_view>
#include <utility>

namespace kubeloop {

/// Which way `IntOrString::scaled` goes when a share is no whole number.
enum class Rounding : std::uint8_t { down, up };

/// A number or a text: a port or its name, a count or a percentage. By default the number 0.
class IntOrString {
 public:
  IntOrString() = default;
  /// Implicit, so that a field can be set to `80`, `"http"` or `"25%"`. Text stays a string, also
  /// if it is all digits.
  IntOrString(std::int32_t number) : number_(number) {}
  IntOrString(std::string text) : text_(std::move(text)), is_string_(true) {}
  IntOrString(std::string_view text) : IntOrString(std::string{text}) {}
  IntOrString(const char* text) : IntOrString(std::string{text}) {}

  /// Exactly one of `is_string` and `is_int` is true.
  [[nodiscard]] bool is_string() const { return is_string_; }
  [[nodiscard]] bool is_int() const { return !is_string_; }
  /// The number. Throws InvalidArgument if this is a string.
  [[nodiscard]] std::int32_t as_int() const;
  /// The string. Throws InvalidArgument if this is a number.
  [[nodiscard]] const std::string& as_string() const;
  /// The string, or the number's digits.
  [[nodiscard]] std::string to_string() const;

  /// A number as it is, and a percentage such as "25%" as that share of `total`. Throws
  /// InvalidArgument for any other string.
  [[nodiscard]] std::int32_t scaled(std::int32_t total, Rounding rounding) const;

  /// The number 80 and the string "80" differ.
  bool operator==(const IntOrString& other) const = default;

  /// Writes a number as it is and a string in quotes, so that the two can be told apart.
  friend std::ostream& operator<<(std::ostream& out, const IntOrString& value);

 private:
  std::string text_;
  std::int32_t number_{};
  bool is_string_{};
};

}  // namespace kubeloop
