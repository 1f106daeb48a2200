#include "events/event_correlator.hpp"

#include <fmt/core.h>
#include <openssl/sha.h>

#include <algorithm>
#include <limits>

#include "base/utf8.hpp"

namespace kubeloop::detail {
namespace {

constexpr std::size_t most_separate_messages = 9;
constexpr Duration similar_events_window = std::chrono::minutes(10);
constexpr std::size_t longest_event_name = 253;

/// Lengths keep any two lists of parts apart, whatever they hold.
std::string event_key(std::initializer_list<std::string_view> parts) {
  std::string key;
  for (const std::string_view part : parts) key += fmt::format("{}:{}", part.size(), part);
  return key;
}

/// Objects may have names that an Event may not, such as the ClusterRole "system:node".
std::string event_name_stem(std::string_view object_name, std::size_t limit) {
  std::string stem;
  bool after_word = false;
  for (const char letter : object_name.substr(0, limit)) {
    if ((letter >= 'a' && letter <= 'z') || (letter >= '0' && letter <= '9')) {
      stem += letter;
      after_word = true;
    } else if (letter == '.' && after_word) {
      stem += '.';
      after_word = false;
    } else if (!stem.empty() && stem.back() != '.') {
      stem += '-';
      after_word = false;
    }
  }
  stem.erase(stem.find_last_not_of("-.") + 1);
  return stem.empty() ? "event" : stem;
}

std::string event_name(std::string_view object_name, std::int64_t stamp, std::uint32_t random) {
  const std::string suffix = fmt::format(".{:016x}{:06x}", stamp, random);
  return event_name_stem(object_name, longest_event_name - suffix.size()) + suffix;
}

KeyDigest digest_of_event_key(std::string_view key) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> whole{};
  if (SHA256(reinterpret_cast<const unsigned char*>(key.data()), key.size(), whole.data()) ==
      nullptr) {
    throw Error("OpenSSL cannot compute SHA-256");
  }
  KeyDigest digest{};
  std::copy_n(whole.begin(), digest.size(), digest.begin());
  return digest;
}

}  // namespace

std::string fit_event_text(std::string_view text, std::size_t limit) {
  constexpr std::string_view ellipsis = "...";
  std::string fitted;
  std::size_t cut = 0;
  while (!text.empty()) {
    const Utf8Character character = first_character(text);
    append_utf8(fitted, character.code);
    text.remove_prefix(character.size);
    if (fitted.size() + ellipsis.size() <= limit) cut = fitted.size();
    if (fitted.size() > limit) return fitted.erase(cut).append(ellipsis);
  }
  return fitted;
}

std::optional<EventWrite> EventCorrelator::observe(Occurrence occurrence) {
  const EventSubject& subject = occurrence.subject;
  const std::string object_key =
      event_key({subject.api_version, subject.kind, subject.namespace_, subject.name, subject.uid,
                 occurrence.type == EventType::normal ? "n" : "w"});
  std::string key = object_key + event_key({occurrence.reason});
  if (must_combine(key, occurrence)) {
    occurrence.message = fit_event_text("(combined from similar events): " + occurrence.message,
                                        longest_event_message);
  } else {
    key += event_key({occurrence.message});
  }

  Series& series = series_.use(digest_of_event_key(key));
  if (series.count == 0) series = new_series(occurrence);
  if (series.count < std::numeric_limits<std::int32_t>::max()) ++series.count;
  if (!take_token(object_key, occurrence.at)) return std::nullopt;
  std::string name = event_name(subject.name, series.stamp, series.random);
  return EventWrite{.latest = std::move(occurrence),
                    .name = std::move(name),
                    .first = series.first,
                    .count = series.count,
                    .is_repeat = std::exchange(series.written, true)};
}

bool EventCorrelator::must_combine(std::string_view reason_key, const Occurrence& occurrence) {
  similar_.forget_while(
      [&](const Similar& each) { return occurrence.at - each.last > similar_events_window; });
  auto& [hashes, last] = similar_.use(digest_of_event_key(reason_key));
  last = occurrence.at;
  const std::size_t hash = std::hash<std::string>{}(occurrence.message);
  if (std::ranges::find(hashes, hash) != hashes.end()) return false;
  if (hashes.size() == most_separate_messages) return true;
  hashes.push_back(hash);
  return false;
}

bool EventCorrelator::take_token(std::string_view object_key, TimePoint now) {
  const auto still_spent = [&](const Allowance& each) {
    return std::max(0.0, each.spent - (std::chrono::duration<double>(now - each.as_of) / refill_));
  };
  allowances_.forget_while([&](const Allowance& each) { return still_spent(each) <= 0; });
  Allowance& allowance = allowances_.use(digest_of_event_key(object_key));
  allowance = {.spent = still_spent(allowance), .as_of = now};
  if (allowance.spent + 1 > burst_) return false;
  allowance.spent += 1;
  return true;
}

EventCorrelator::Series EventCorrelator::new_series(const Occurrence& occurrence) {
  // Stamps only rise, so a list, which is sorted by name, has an object's Events in order.
  last_stamp_ =
      std::max<std::int64_t>(last_stamp_ + 1, occurrence.wall_time.time_since_epoch().count());
  return {.stamp = last_stamp_,
          .random = static_cast<std::uint32_t>(occurrence.random >> 40U),
          .first = occurrence.wall_time};
}

}  // namespace kubeloop::detail
