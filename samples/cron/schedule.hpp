#pragma once

#include <array>
#include <bitset>
#include <charconv>
#include <chrono>
#include <kubeloop/controller/result.hpp>
#include <sstream>

namespace cron {

using Minute = std::chrono::sys_time<std::chrono::minutes>;

/// "MINUTE HOUR DAY MONTH WEEKDAY" in UTC. Each is `*`, a number or a range, with an optional
/// `/step`, or a list of these. Sunday is 0.
class Schedule {
 public:
  /// Throws TerminalError.
  explicit Schedule(const std::string& text) {
    std::istringstream words(text);
    std::string word;
    for (Part& part : parts_) {
      if (!(words >> word)) refuse();
      part.restricted = !word.starts_with('*');
      std::istringstream items(word);
      for (std::string item; std::getline(items, item, ',');) part.add(item);
    }
    if (words >> word) refuse();
  }

  /// The first time later than `after`. Throws TerminalError if there is none, as for 30 February.
  [[nodiscard]] Minute next(Minute after) const {
    using namespace std::chrono;
    // Leap days can be eight years apart.
    for (sys_days day = floor<days>(after); day < after + years(9); day += days(1)) {
      if (!runs_on(day)) continue;
      for (Minute time = std::max<Minute>(day, after + 1min); time < day + days(1); time += 1min) {
        const auto since_midnight = static_cast<std::size_t>((time - day).count());
        if (parts_[0].values[since_midnight % 60] && parts_[1].values[since_midnight / 60])
          return time;
      }
    }
    throw kubeloop::TerminalError("spec.schedule names no day that exists");
  }

 private:
  struct Part {
    unsigned lowest;
    unsigned highest;
    std::bitset<60> values{};
    bool restricted = false;

    void add(std::string_view item) {
      const std::size_t slash = item.find('/');
      const bool stepped = slash != std::string_view::npos;
      const unsigned step = stepped ? number(item.substr(slash + 1)) : 1;
      const std::string_view range = item.substr(0, slash);
      const std::size_t dash = range.find('-');
      const unsigned first = range == "*" ? lowest : number(range.substr(0, dash));
      unsigned last = range == "*" || stepped ? highest : first;
      if (dash != std::string_view::npos) last = number(range.substr(dash + 1));
      if (first < lowest || last > highest || first > last || step == 0 || step > highest) refuse();
      for (unsigned value = first; value <= last; value += step) values.set(value);
    }
  };

  [[noreturn]] static void refuse() {
    throw kubeloop::TerminalError(R"(spec.schedule needs five fields such as "*/15 8-18 * * 1-5")");
  }

  static unsigned number(std::string_view text) {
    unsigned value = 0;
    const char* end = std::to_address(text.end());
    const auto [stop, error] = std::from_chars(std::to_address(text.begin()), end, value);
    if (error != std::errc() || stop != end) refuse();
    return value;
  }

  [[nodiscard]] bool runs_on(std::chrono::sys_days day) const {
    const std::chrono::year_month_day date(day);
    const bool by_date = parts_[2].values[static_cast<unsigned>(date.day())];
    const bool by_weekday = parts_[4].values[std::chrono::weekday(day).c_encoding()];
    // As in cron: where both are restricted, either will do.
    const bool either = parts_[2].restricted && parts_[4].restricted;
    return parts_[3].values[static_cast<unsigned>(date.month())] &&
           (either ? by_date || by_weekday : by_date && by_weekday);
  }

  std::array<Part, 5> parts_{{{0, 59}, {0, 23}, {1, 31}, {1, 12}, {0, 6}}};
};

}  // namespace cron
