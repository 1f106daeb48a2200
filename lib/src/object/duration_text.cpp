#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <kubeloop/object/duration_text.hpp>

#include "base/quote.hpp"

namespace kubeloop {
namespace {

struct DurationUnit {
  std::string_view name;
  std::uint64_t nanos;
};

constexpr DurationUnit nanosecond_unit{.name = "ns", .nanos = 1};
constexpr DurationUnit microsecond_unit{.name = "\xC2\xB5s", .nanos = 1'000};
constexpr DurationUnit millisecond_unit{.name = "ms", .nanos = 1'000'000};
constexpr DurationUnit second_unit{.name = "s", .nanos = 1'000'000'000};
constexpr DurationUnit minute_unit{.name = "m", .nanos = 60 * second_unit.nanos};
constexpr DurationUnit hour_unit{.name = "h", .nanos = 60 * minute_unit.nanos};
constexpr std::array duration_units{nanosecond_unit,
                                    microsecond_unit,
                                    DurationUnit{.name = "us", .nanos = 1'000},
                                    DurationUnit{.name = "\xCE\xBCs", .nanos = 1'000},
                                    millisecond_unit,
                                    second_unit,
                                    minute_unit,
                                    hour_unit};

class DurationReader {
 public:
  explicit DurationReader(std::string_view text) : text_(text), rest_(text) {}

  Duration read() {
    const bool negative = rest_.starts_with('-');
    if (negative || rest_.starts_with('+')) rest_.remove_prefix(1);
    if (rest_ == "0") return {};
    if (negative) ++limit_;
    std::uint64_t total = read_term();
    while (!rest_.empty()) total = multiply_add(total, 1, read_term());
    return Duration{static_cast<Duration::rep>(negative ? 0 - total : total)};
  }

 private:
  std::uint64_t read_term() {
    constexpr std::string_view digits = "0123456789";
    const auto whole = take(rest_.find_first_not_of(digits));
    std::string_view fraction;
    if (rest_.starts_with('.')) fraction = take(rest_.find_first_not_of(digits, 1)).substr(1);
    const auto name = take(rest_.find_first_of(".0123456789"));
    const auto* unit = std::ranges::find(duration_units, name, &DurationUnit::name);
    if ((whole.empty() && fraction.empty()) || unit == duration_units.end()) {
      fail("write numbers with the units ns, us, ms, s, m or h, as in 1h30m");
    }

    std::uint64_t count = 0;
    for (const char c : whole) count = multiply_add(count, 10, static_cast<std::uint64_t>(c - '0'));
    std::uint64_t part = 0;
    for (std::size_t place = fraction.size(); place-- > 0;) {
      part = (part + (static_cast<std::uint64_t>(fraction[place] - '0') * unit->nanos)) / 10;
    }
    return multiply_add(count, unit->nanos, part);
  }

  std::string_view take(std::size_t size) {
    const auto taken = rest_.substr(0, size);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  [[nodiscard]] std::uint64_t multiply_add(std::uint64_t value, std::uint64_t factor,
                                           std::uint64_t addend) const {
    if (value > (limit_ - addend) / factor) fail("the longest is about 292 years");
    return (value * factor) + addend;
  }

  [[noreturn]] void fail(std::string_view cause) const {
    throw DecodeError(fmt::format("{} is not a duration: {}", detail::quote(text_), cause));
  }

  std::string_view text_;
  std::string_view rest_;
  std::uint64_t limit_ = Duration::max().count();
};

/// `nanos` in a unit that is a power of ten, with no needless zeros.
std::string in_duration_unit(std::uint64_t nanos, const DurationUnit& unit) {
  std::string text = std::to_string(nanos / unit.nanos);
  if (const std::uint64_t rest = nanos % unit.nanos; rest != 0) {
    text += '.';
    text += std::to_string(unit.nanos + rest).substr(1);
    text.erase(text.find_last_not_of('0') + 1);
  }
  return text.append(unit.name);
}

}  // namespace

Duration parse_duration(std::string_view text) { return DurationReader{text}.read(); }

std::string format_duration(Duration duration) {
  const bool negative = duration.count() < 0;
  const auto bits = static_cast<std::uint64_t>(duration.count());
  const std::uint64_t nanos = negative ? 0 - bits : bits;
  if (nanos == 0) return "0s";

  std::string text = negative ? "-" : "";
  for (const auto& unit : {nanosecond_unit, microsecond_unit, millisecond_unit}) {
    if (nanos < 1000 * unit.nanos) return text + in_duration_unit(nanos, unit);
  }
  if (nanos >= hour_unit.nanos) text += fmt::format("{}h", nanos / hour_unit.nanos);
  if (nanos >= minute_unit.nanos) text += fmt::format("{}m", nanos / minute_unit.nanos % 60);
  return text + in_duration_unit(nanos % minute_unit.nanos, second_unit);
}

}  // namespace kubeloop
