#pragma once

#include <kubeloop/base/duration.hpp>
#include <kubeloop/harness/fault.hpp>
#include <map>
#include <optional>
#include <random>
#include <span>
#include <vector>

namespace kubeloop::fake::harness {

/// A fault at the nth time that a run passes a point. Points are named without generated names, and
/// counted each by itself, so that a fault keeps its place when another is taken away.
struct PlannedFault {
  std::string point{};
  int occurrence = 0;
  Fault fault{};
  /// For a lag, a slow request, or the time that a crashed operator is down.
  Duration delay{};
};

/// Decides the faults of one explored run. Knows no sockets and no clock.
class FaultPlan {
 public:
  /// Chooses as the run goes.
  FaultPlan(std::uint64_t seed, int most_faults, const std::vector<Fault>& allowed);
  /// Replays these and no others.
  FaultPlan(std::uint64_t seed, std::vector<PlannedFault> faults);

  /// The fault, of those that are `possible` here, for this pass of the point.
  std::optional<PlannedFault> at(const std::string& point, std::span<const Fault> possible);
  /// The length of the next `run_a_while`. It does not depend on the faults.
  int steps();
  /// Those that have struck, in order.
  [[nodiscard]] const std::vector<PlannedFault>& struck() const { return struck_; }

 private:
  std::optional<PlannedFault> choose(std::span<const Fault> possible);

  // The standard fixes this engine's output, but not that of its distributions.
  std::minstd_rand choices_;
  std::minstd_rand lengths_;
  std::vector<Fault> enabled_;
  std::size_t budget_ = 0;
  std::uint64_t one_in_ = 1;
  /// How many more points belong to a burst.
  std::int64_t calm_after_ = 0;
  std::vector<PlannedFault> script_;
  std::map<std::string, int> passes_;
  std::vector<PlannedFault> struck_;
};

/// As in "the reply is lost".
std::string describe(Fault fault, Duration delay);

}  // namespace kubeloop::fake::harness
