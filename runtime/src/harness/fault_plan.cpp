#include "harness/fault_plan.hpp"

#include <algorithm>
#include <array>
#include <kubeloop/object/duration_text.hpp>

namespace kubeloop::fake::harness {
namespace {

constexpr int burst_length = 3;
constexpr int fault_count = static_cast<int>(Fault::expired_watch) + 1;

/// Neighbouring seeds must not give neighbouring runs.
std::minstd_rand seeded_engine(std::uint64_t seed, std::uint32_t stream) {
  std::seed_seq words{static_cast<std::uint32_t>(seed), static_cast<std::uint32_t>(seed >> 32U),
                      stream};
  return std::minstd_rand(words);
}

}  // namespace

FaultPlan::FaultPlan(std::uint64_t seed, std::vector<PlannedFault> faults)
    : choices_(seeded_engine(seed, 0)),
      lengths_(seeded_engine(seed, 1)),
      script_(std::move(faults)) {}

FaultPlan::FaultPlan(std::uint64_t seed, int most_faults, const std::vector<Fault>& allowed)
    : FaultPlan(seed, {}) {
  std::vector<Fault> kinds = allowed;
  for (int index = 0; allowed.empty() && index < fault_count; ++index) {
    kinds.push_back(static_cast<Fault>(index));
  }
  // Each run has only some kinds, so that the common ones do not use up every budget. Rates differ
  // so that some runs save their faults for late in a long scenario.
  enabled_.push_back(kinds[choices_() % kinds.size()]);
  std::ranges::copy_if(kinds, std::back_inserter(enabled_), [this](Fault kind) {
    // Caches lag all the time in production.
    return choices_() % 3 < (kind == Fault::lag ? 2U : 1U);
  });
  budget_ = static_cast<std::size_t>(most_faults);
  one_in_ = std::uint64_t{2} << (choices_() % 5);
}

std::optional<PlannedFault> FaultPlan::choose(std::span<const Fault> possible) {
  using namespace std::chrono_literals;
  static constexpr std::array<Duration, 4> delays{100ms, 1s, 5s, 40s};
  // Trouble comes in bursts, and most bugs need two faults close together.
  const bool in_burst = calm_after_-- > 0;
  if (struck_.size() >= budget_ || choices_() % (in_burst ? 2 : one_in_) != 0) return std::nullopt;
  std::vector<Fault> candidates;
  std::ranges::copy_if(possible, std::back_inserter(candidates), [this](Fault fault) {
    return std::ranges::find(enabled_, fault) != enabled_.end();
  });
  if (candidates.empty()) return std::nullopt;
  if (!in_burst) calm_after_ = burst_length;
  const Fault fault = candidates[choices_() % candidates.size()];
  return PlannedFault{.fault = fault, .delay = delays.at(choices_() % delays.size())};
}

std::optional<PlannedFault> FaultPlan::at(const std::string& point,
                                          std::span<const Fault> possible) {
  const int occurrence = passes_[point]++;
  std::optional<PlannedFault> fault = choose(possible);
  for (const PlannedFault& scripted : script_) {
    if (scripted.occurrence == occurrence && scripted.point == point) fault = scripted;
  }
  if (!fault) return std::nullopt;
  fault->point = point;
  fault->occurrence = occurrence;
  struck_.push_back(*fault);
  return fault;
}

int FaultPlan::steps() {
  const std::uint64_t scale = std::uint64_t{4} << (lengths_() % 7);
  return static_cast<int>(lengths_() % scale);
}

std::string describe(Fault fault, Duration delay) {
  switch (fault) {
    case Fault::conflict:
      return "the server answers 409";
    case Fault::too_many_requests:
      return "the server answers 429";
    case Fault::server_error:
      return "the server answers 500";
    case Fault::lost_reply:
      return "the reply is lost";
    case Fault::slow_request:
      return "the request takes " + format_duration(delay);
    case Fault::crash_before:
      return "the operator crashes before it";
    case Fault::crash_after:
      return "the operator crashes after it";
    case Fault::lag:
      return "the cache lags by " + format_duration(delay);
    case Fault::broken_watch:
      return "the watch breaks";
    case Fault::expired_watch:
      break;
  }
  return "the watch breaks, and its history is gone";
}

}  // namespace kubeloop::fake::harness
