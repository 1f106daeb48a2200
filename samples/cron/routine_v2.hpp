// The second version of a Routine, which spells its schedule out, and the way to and from the
// first.
#pragma once

#include "cron.hpp"

namespace cron::v2 {

struct Times {
  std::string minute{"*"};
  std::string hour{"*"};
  std::string day{"*"};
  std::string month{"*"};
  std::string weekday{"*"};

  bool operator==(const Times&) const = default;
};

struct RoutineSpec {
  Times schedule{};
  std::string image{};
  std::int32_t history{3};
};

struct Routine {
  kubeloop::ObjectMeta metadata{};
  RoutineSpec spec{};
  RoutineStatus status{};
};

// One word each, so that the first version's line can always be split again.
inline constexpr const char* one_word = "^[!-~]+$";

KUBELOOP_FIELDS(Times, (minute, .pattern(one_word)), (hour, .pattern(one_word)),
                (day, .pattern(one_word)), (month, .pattern(one_word)),
                (weekday, .pattern(one_word)))
KUBELOOP_FIELDS(RoutineSpec, (schedule, .required()), (image, .required()), history)
KUBELOOP_RESOURCE(Routine, "samples.example.com", "v2", "routines")

/// Holds a first version's line that its five words would not give back, such as one that was
/// stored before there was a validator.
inline constexpr const char* line_annotation = "samples.example.com/schedule";

inline Times times_in(const std::string& line) {
  Times times;
  std::istringstream(line) >> times.minute >> times.hour >> times.day >> times.month >>
      times.weekday;
  return times;
}

inline std::string line_of(const Times& times) {
  return times.minute + ' ' + times.hour + ' ' + times.day + ' ' + times.month + ' ' +
         times.weekday;
}

inline void upgrade(const cron::Routine& from, Routine& to, kubeloop::WebhookContext& /*context*/) {
  const std::string& line = from.spec.schedule;
  to.spec = {.schedule = times_in(line), .image = from.spec.image, .history = from.spec.history};
  to.status = from.status;
  if (line_of(to.spec.schedule) != line) to.metadata.annotations[line_annotation] = line;
}

inline void downgrade(const Routine& from, cron::Routine& to,
                      kubeloop::WebhookContext& /*context*/) {
  to.spec = {.schedule = line_of(from.spec.schedule),
             .image = from.spec.image,
             .history = from.spec.history};
  to.status = from.status;
  const auto kept = to.metadata.annotations.extract(line_annotation);
  // It is out of date if the schedule was edited in this version.
  if (kept && times_in(kept.mapped()) == from.spec.schedule) to.spec.schedule = kept.mapped();
}

}  // namespace cron::v2
