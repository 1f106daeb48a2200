#include "harness/timeline.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/quote.hpp"

namespace kubeloop::fake::harness {

void Timeline::add(std::string_view who, std::string_view what) {
  if (!on_) return;
  const std::chrono::duration<double> elapsed = loop_.now() - start_;
  lines_.push_back({.text = fmt::format("{:9.3f}s  {:<9} {}\n", elapsed.count(), who,
                                        kubeloop::detail::printable(what)),
                    .is_fault = who == "FAULT"});
}

std::string Timeline::to_string() const {
  constexpr std::size_t shown_whole = 30;
  constexpr std::size_t around_fault = 4;
  constexpr std::size_t at_end = 10;
  std::string text;
  std::size_t skipped = 0;
  for (std::size_t at = 0; at < lines_.size(); ++at) {
    const auto first =
        lines_.begin() + static_cast<std::ptrdiff_t>(at - std::min(at, around_fault));
    const auto last = lines_.begin() +
                      static_cast<std::ptrdiff_t>(std::min(at + around_fault + 1, lines_.size()));
    if (lines_.size() > shown_whole && at + at_end < lines_.size() &&
        std::none_of(first, last, [](const Line& line) { return line.is_fault; })) {
      ++skipped;
      continue;
    }
    if (skipped > 0) text += fmt::format("{:>10}  {} more\n", "...", std::exchange(skipped, 0));
    text += lines_[at].text;
  }
  return text;
}

}  // namespace kubeloop::fake::harness
