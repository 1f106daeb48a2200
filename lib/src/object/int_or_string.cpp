#include <fmt/core.h>

#include <charconv>
#include <kubeloop/object/int_or_string.hpp>
#include <ostream>

#include "base/quote.hpp"

namespace kubeloop {

std::int32_t IntOrString::as_int() const {
  if (!is_string_) return number_;
  throw InvalidArgument(
      fmt::format("expected a number, but the value is the string {}", detail::quote(text_)));
}

const std::string& IntOrString::as_string() const {
  if (is_string_) return text_;
  throw InvalidArgument(fmt::format("expected a string, but the value is the number {}", number_));
}

std::string IntOrString::to_string() const { return is_string_ ? text_ : std::to_string(number_); }

std::int32_t IntOrString::scaled(std::int32_t total, Rounding rounding) const {
  if (!is_string_) return number_;
  std::int32_t percent = 0;
  const char* end = text_.data() + text_.size();
  const auto read = std::from_chars(text_.data(), end, percent);
  if (read.ec != std::errc{} || std::string_view{read.ptr, end} != "%") {
    throw InvalidArgument(
        fmt::format("{} is not a whole percentage such as \"25%\"", detail::quote(text_)));
  }
  const std::int64_t hundredths = std::int64_t{percent} * total;
  std::int64_t share = hundredths / 100;
  if (rounding == Rounding::up && hundredths % 100 > 0) ++share;
  if (rounding == Rounding::down && hundredths % 100 < 0) --share;
  if (!std::in_range<std::int32_t>(share)) {
    throw InvalidArgument(fmt::format("{}% of {} does not fit 32 bits", percent, total));
  }
  return static_cast<std::int32_t>(share);
}

std::ostream& operator<<(std::ostream& out, const IntOrString& value) {
  return out << (value.is_string_ ? detail::quote(value.text_) : value.to_string());
}

}  // namespace kubeloop
