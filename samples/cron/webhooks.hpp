// What an API server asks the operator before it stores a Routine. The handlers know the first
// version only: the server converts a request in the second.
#pragma once

#include "routine_v2.hpp"

namespace cron {

using kubeloop::Admission;
using kubeloop::FieldErrors;
using kubeloop::Verdict;

inline constexpr const char* creator_annotation = "samples.example.com/created-by";

inline void expand_shorthand(Routine& routine, Admission& /*admission*/) {
  std::string& schedule = routine.spec.schedule;
  if (schedule == "@hourly") schedule = "0 * * * *";
  if (schedule == "@daily") schedule = "0 0 * * *";
  if (schedule == "@weekly") schedule = "0 0 * * 0";
}

inline void note_creator(Routine& routine, Admission& admission) {
  routine.metadata.annotations[creator_annotation] = admission.request().user.username;
}

/// So that nobody can forge it, and `kubectl replace` does not lose it.
inline void keep_creator(const Routine& stored, Routine& routine, Admission& /*admission*/) {
  routine.metadata.annotations.erase(creator_annotation);
  const auto creator = stored.metadata.annotations.find(creator_annotation);
  if (creator != stored.metadata.annotations.end()) routine.metadata.annotations.insert(*creator);
}

inline Verdict check_spec(const Routine& routine, Admission& admission) {
  FieldErrors errors;
  try {
    std::ignore = Schedule(routine.spec.schedule).next(Minute());
  } catch (const kubeloop::TerminalError&) {
    errors.invalid("spec.schedule", R"(must name a time that exists, as "*/15 8-18 * * 1-5" does)");
  }
  if (routine.spec.history < 0) errors.invalid("spec.history", "must not be negative");
  if (routine.spec.image.ends_with(":latest")) {
    admission.warn("spec.image: with :latest, each run may get another program");
  }
  return errors;
}

/// A Job's name may have 63 characters, and ends in its time.
inline Verdict check_name(const Routine& routine, Admission& /*admission*/) {
  if (routine.metadata.name.size() <= 52) return Verdict::allow();
  return FieldErrors().invalid("metadata.name", "must be at most 52 characters");
}

/// The reconciler owns Jobs, so the operator may list them already.
inline Task<Verdict> warn_of_running_jobs(const Routine& routine, Admission& admission) {
  const auto jobs = co_await admission.client().resource<Job>(routine.metadata.namespace_).list();
  for (const Job& job : jobs.items) {
    if (job.status.active > 0 && kubeloop::is_controlled_by(job.metadata, routine.metadata)) {
      admission.warn("Job " + job.metadata.name + " still runs");
    }
  }
  co_return Verdict::allow();
}

inline void add_webhooks(kubeloop::Manager& manager) {
  manager.add_defaulter<Routine>(
      {.on_write = expand_shorthand, .on_create = note_creator, .on_update = keep_creator});
  manager.add_validator<Routine>({.on_write = check_spec, .on_create = check_name});
  // Advice must not stand in the way of a deletion while the operator is down.
  manager.add_validator<Routine>(
      {.on_delete = warn_of_running_jobs},
      {.name = "jobs", .failure_policy = kubeloop::FailurePolicy::ignore});
  manager.add_conversion<Routine, v2::Routine>(v2::upgrade, v2::downgrade);
}

}  // namespace cron
