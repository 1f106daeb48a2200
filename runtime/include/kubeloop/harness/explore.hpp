#pragma once

#include <iosfwd>
#include <kubeloop/harness/cluster.hpp>

namespace kubeloop::fake {

/// How many runs `explore` makes, and with which faults.
struct ExploreOptions {
  /// The seed of the first run. To repeat a failure, give its seed here and set `seeds` to 1.
  std::uint64_t first_seed = 1;
  /// How many seeds are tried, from `first_seed` on.
  int seeds = 500;
  /// The most faults in one run. After its last, the operator must converge.
  int most_faults = 6;
  /// The faults to choose from. Empty means all.
  std::vector<Fault> faults{};
  /// Its seed is replaced, and its log gets only what the fake says that it does not model.
  ClusterOptions cluster{};
  /// Faults that the scenario is not meant to survive.
  std::vector<Fault> except{};
  /// How many seeds run at once; 0 means one for each core. The result is the same for any number,
  /// but with more than one the scenario must write to nothing that it has captured.
  int threads = 1;
  /// A failure shows every line of its timeline, not only those near its faults and its end.
  bool whole_timeline = false;
};

/// What was tried in one phase of a scenario, or with one kind of fault.
struct Coverage {
  /// That of the phase, or of the fault.
  std::string name{};
  /// The moments of the run with no faults at which one can strike.
  int points = 0;
  /// Those of them at which one did.
  int covered = 0;
  /// All that struck, those in the recovery from another included.
  int faults = 0;
};

/// How many runs passed, and where their faults struck.
struct ExploreSummary {
  /// How many `runs` passed, and how many `faults` struck in them.
  int runs = 0;
  int faults = 0;
  /// `points` and `covered` are as in Coverage, for the whole scenario.
  int points = 0;
  int covered = 0;
  /// In the scenario's order. Until it calls `Cluster::phase`, each of its steps is one.
  std::vector<Coverage> phases{};
  /// Those that the scenario gives a chance.
  std::vector<Coverage> kinds{};

  /// A line of totals, and a table each of phases and kinds.
  [[nodiscard]] std::string to_string() const;
};

/// Writes `to_string`.
std::ostream& operator<<(std::ostream& stream, const ExploreSummary& summary);

/// Says which seed failed and how, with a timeline in which only the faults that matter are left.
class ExploreFailure : public TestFailure {
 public:
  /// `explore` makes these. The arguments are what `what`, `seed` and `faults` give.
  ExploreFailure(const std::string& message, std::uint64_t seed, std::vector<Fault> faults)
      : TestFailure(message),
        seed_(seed),
        faults_(std::make_shared<const std::vector<Fault>>(std::move(faults))) {}

  /// Give this as `first_seed`, with `seeds` set to 1, to repeat the run.
  [[nodiscard]] std::uint64_t seed() const { return seed_; }
  /// Without any one of these the scenario passes.
  [[nodiscard]] const std::vector<Fault>& faults() const { return *faults_; }

 private:
  std::uint64_t seed_;
  std::shared_ptr<const std::vector<Fault>> faults_;
};

/// Runs `scenario` with no faults, to learn the points at which they can strike, and then on a
/// fresh Cluster for each seed. The first seeds try one fault each, the most telling first; later
/// ones combine them. With the same `most_faults`, `faults` and `except`, the same seed gives the
/// same run, in any process.
///
/// The scenario adds its reconcilers, states invariants with `always`, makes changes, and ends with
/// `settle` and what it then `expect`s. It must keep no state from one run to the next. Any
/// exception from it is a failure, and so is what `Checks` describes. For those checks, some runs
/// leave a `settle` by an exception that is no std::exception. A failure is shrunk, and thrown as
/// ExploreFailure.
ExploreSummary explore(const std::function<void(Cluster&)>& scenario,
                       const ExploreOptions& options = {});

}  // namespace kubeloop::fake
