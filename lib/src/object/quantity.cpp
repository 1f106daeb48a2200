#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <boost/multiprecision/cpp_int.hpp>
#include <charconv>
#include <kubeloop/object/quantity.hpp>
#include <limits>
#include <optional>
#include <ostream>
#include <utility>

#include "base/quote.hpp"

namespace kubeloop {
namespace {

using QuantityDigits = boost::multiprecision::number<boost::multiprecision::cpp_int_backend<>,
                                                     boost::multiprecision::et_off>;

constexpr int finest_quantity_exponent = -9;
constexpr int quantity_exponent_limit = 1000;
constexpr std::size_t longest_quantity_text = 1100;
constexpr std::string_view quantity_range = "a quantity has at most 38 digits and is below 1e1000";

/// From 1e-9 and from 1024^0.
constexpr std::array<std::string_view, 10> decimal_suffixes{"n", "u", "m", "",  "k",
                                                            "M", "G", "T", "P", "E"};
constexpr std::array<std::string_view, 7> binary_suffixes{"", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"};

QuantityDigits power_of_ten(int exponent) {
  return pow(QuantityDigits{10}, static_cast<unsigned>(exponent));
}

struct QuantitySuffix {
  Quantity::Format format{};
  int tens{};
  unsigned twos{};
};

std::optional<QuantitySuffix> read_quantity_suffix(std::string_view text) {
  for (std::size_t i = 0; i < decimal_suffixes.size(); ++i) {
    if (text != decimal_suffixes.at(i)) continue;
    return QuantitySuffix{.tens = finest_quantity_exponent + (3 * static_cast<int>(i))};
  }
  for (unsigned i = 1; i < binary_suffixes.size(); ++i) {
    if (text != binary_suffixes.at(i)) continue;
    return QuantitySuffix{.format = Quantity::Format::binary, .twos = 10 * i};
  }
  if (text.front() != 'e' && text.front() != 'E') return std::nullopt;
  text.remove_prefix(1);
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  if (text.empty()) return std::nullopt;
  // Beyond this, every exponent has the same outcome: too large, or 1n.
  constexpr int saturated = 4 * quantity_exponent_limit;
  int tens = 0;
  for (const char c : text) {
    if (c < '0' || c > '9') return std::nullopt;
    tens = std::min((tens * 10) + (c - '0'), saturated);
  }
  return QuantitySuffix{.format = Quantity::Format::exponent, .tens = negative ? -tens : tens};
}

[[noreturn]] void fail_quantity(std::string_view text, std::string_view cause) {
  throw DecodeError(fmt::format("{} is not a quantity: {}", detail::quote(text), cause));
}

std::string_view trim_quantity(std::string_view text) {
  constexpr std::string_view space = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(space), text.size()));
  return text.substr(0, text.find_last_not_of(space) + 1);
}

}  // namespace

/// digits * 10^exponent, of any size.
struct Quantity::Number {
  QuantityDigits digits{};
  int exponent{};

  static Number of(const Quantity& quantity) {
    QuantityDigits digits = quantity.low_;
    if (quantity.high_ != 0) digits += QuantityDigits{quantity.high_} << 64U;
    return {.digits = quantity.negative_ ? -digits : digits, .exponent = quantity.exponent_};
  }

  /// Takes digits with at most one point from the front of `text`, if there are any.
  static std::optional<Number> take(std::string_view& text) {
    Number number;
    bool point = false;
    bool any = false;
    for (; !text.empty(); text.remove_prefix(1)) {
      const char c = text.front();
      if (c == '.' && !std::exchange(point, true)) continue;
      if (c < '0' || c > '9') break;
      number.digits = (number.digits * 10) + (c - '0');
      if (point) --number.exponent;
      any = true;
    }
    if (!any) return std::nullopt;
    return number;
  }

  /// Reads the usual spelling, a 64-bit whole number and a suffix, without big numbers. Empty for
  /// any other.
  static std::optional<Quantity> parse_usual(std::string_view text) {
    Quantity quantity;
    const char* end = text.data() + text.size();
    const auto [stop, error] = std::from_chars(text.data(), end, quantity.low_);
    if (error != std::errc{} || quantity.low_ == 0) return std::nullopt;
    const auto suffix = read_quantity_suffix({stop, end});
    if (!suffix || suffix->format == Format::exponent ||
        quantity.low_ >> (63 - suffix->twos) != 0) {
      return std::nullopt;
    }
    quantity.low_ <<= suffix->twos;
    quantity.exponent_ = static_cast<std::int16_t>(suffix->tens);
    for (; quantity.low_ % 10 == 0; ++quantity.exponent_) quantity.low_ /= 10;
    quantity.format_ = suffix->format;
    quantity.set_ = true;
    return quantity;
  }

  /// The value in units of 10^unit, rounded away from zero.
  [[nodiscard]] QuantityDigits in_units(int unit) const {
    if (exponent >= unit) return digits * power_of_ten(exponent - unit);
    const QuantityDigits divisor = power_of_ten(unit - exponent);
    return (digits + ((divisor - 1) * digits.sign())) / divisor;
  }

  /// Empty if the number is out of range.
  std::optional<Quantity> pack(Format format) && {
    if (exponent < finest_quantity_exponent) {
      digits = in_units(finest_quantity_exponent);
      exponent = finest_quantity_exponent;
    }
    Quantity quantity;
    quantity.set_ = true;
    quantity.format_ = format;
    if (digits == 0) return quantity;

    quantity.negative_ = digits < 0;
    digits = abs(digits);
    for (; digits % 10 == 0; ++exponent) digits /= 10;
    constexpr int most_digits = 38;
    const int room = std::min(most_digits, quantity_exponent_limit - exponent);
    const bool surely_fits = room == most_digits && msb(digits) < 64;
    if (!surely_fits && (room <= 0 || digits >= power_of_ten(room))) return std::nullopt;
    quantity.low_ = static_cast<std::uint64_t>(digits & std::numeric_limits<std::uint64_t>::max());
    quantity.high_ = static_cast<std::uint64_t>(digits >> 64U);
    quantity.exponent_ = static_cast<std::int16_t>(exponent);
    return quantity;
  }

  Quantity result(Format format) && {
    if (const auto quantity = std::move(*this).pack(format)) return *quantity;
    throw InvalidArgument(fmt::format("the result is out of range: {}", quantity_range));
  }

  static std::int64_t to_int64(const Quantity& quantity, int unit) {
    const QuantityDigits units = of(quantity).in_units(unit);
    if (units > std::numeric_limits<std::int64_t>::max() ||
        units < std::numeric_limits<std::int64_t>::min()) {
      throw InvalidArgument(fmt::format("the quantity {} does not fit 64 bits{}",
                                        quantity.to_string(), unit == 0 ? "" : " in thousandths"));
    }
    return static_cast<std::int64_t>(units);
  }

  /// Empty if binary suffixes do not suit the value, or a reader would cap it.
  [[nodiscard]] std::optional<std::string> binary_text() const {
    if (exponent < 0) return std::nullopt;
    QuantityDigits whole = in_units(0);
    if (abs(whole) < 1024 || abs(whole) > std::numeric_limits<std::int64_t>::max()) {
      return std::nullopt;
    }
    std::size_t suffix = 0;
    for (; whole % 1024 == 0; ++suffix) whole /= 1024;
    return whole.str().append(binary_suffixes.at(suffix));
  }
};

Quantity Quantity::parse(std::string_view text) {
  if (text.size() > longest_quantity_text) fail_quantity(text, quantity_range);
  if (const auto usual = Number::parse_usual(text)) return *usual;
  std::string_view rest = trim_quantity(text);
  const bool negative = rest.starts_with('-');
  if (negative || rest.starts_with('+')) rest.remove_prefix(1);
  auto number = Number::take(rest);
  if (!number) fail_quantity(text, "write a number and a suffix, as in 100m, 2 or 1.5Gi");
  const auto suffix = read_quantity_suffix(rest);
  if (!suffix) {
    fail_quantity(text,
                  "the suffixes are n u m k M G T P E, Ki Mi Gi Ti Pi Ei, and e with a power");
  }

  number->exponent += suffix->tens;
  if (suffix->format == Format::binary) {
    number->digits <<= suffix->twos;
    constexpr auto cap = std::numeric_limits<std::int64_t>::max();
    if (number->in_units(0) > cap) number = Number{.digits = cap};
  }
  if (negative) number->digits = -number->digits;
  const auto quantity = std::move(*number).pack(suffix->format);
  if (!quantity) fail_quantity(text, quantity_range);
  return *quantity;
}

Quantity Quantity::from_integer(std::int64_t value, Format format) {
  return Number{.digits = value}.result(format);
}

Quantity Quantity::from_milli(std::int64_t value) {
  return Number{.digits = value, .exponent = -3}.result(Format::decimal);
}

std::string Quantity::to_string() const {
  if (is_zero()) return "0";
  const Number number = Number::of(*this);
  if (format_ == Format::binary) {
    if (auto text = number.binary_text()) return std::move(*text);
  }
  const auto above_finest = static_cast<std::size_t>(exponent_ - finest_quantity_exponent);
  const std::size_t suffix = above_finest / 3;
  const int power = finest_quantity_exponent + static_cast<int>(3 * suffix);
  std::string text = number.digits.str().append(above_finest % 3, '0');
  if (format_ != Format::exponent && suffix < decimal_suffixes.size()) {
    return text.append(decimal_suffixes.at(suffix));
  }
  return power == 0 ? text : fmt::format("{}e{}", text, power);
}

std::int64_t Quantity::value() const { return Number::to_int64(*this, 0); }

std::int64_t Quantity::milli_value() const { return Number::to_int64(*this, -3); }

double Quantity::to_double() const {
  const std::string text = fmt::format("{}e{}", Number::of(*this).digits.str(), exponent_);
  double result = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), result).ec == std::errc{}) {
    return result;
  }
  return (negative_ ? -1 : 1) * std::numeric_limits<double>::infinity();
}

Quantity& Quantity::operator+=(const Quantity& other) {
  if (!other.set_) return *this;
  const int unit = std::min(exponent_, other.exponent_);
  Number sum{.digits = Number::of(*this).in_units(unit) + Number::of(other).in_units(unit),
             .exponent = unit};
  *this = std::move(sum).result(is_zero() ? other.format_ : format_);
  return *this;
}

Quantity& Quantity::operator*=(std::int64_t factor) {
  if (!set_) return *this;
  Number product = Number::of(*this);
  product.digits *= factor;
  *this = std::move(product).result(format_);
  return *this;
}

Quantity Quantity::operator-() const {
  Quantity negated = *this;
  negated.negative_ = !negative_ && !is_zero();
  return negated;
}

std::weak_ordering Quantity::operator<=>(const Quantity& other) const {
  if (!set_ || !other.set_) return static_cast<int>(set_) <=> static_cast<int>(other.set_);
  const int unit = std::min(exponent_, other.exponent_);
  return Number::of(*this).in_units(unit).compare(Number::of(other).in_units(unit)) <=> 0;
}

std::ostream& operator<<(std::ostream& out, const Quantity& quantity) {
  return out << (quantity ? quantity.to_string() : "unset");
}

}  // namespace kubeloop
