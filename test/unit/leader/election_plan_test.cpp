#include "leader/election_plan.hpp"

#include <limits>

#include "support/catch.hpp"

namespace kubeloop::election_plan_test {
namespace {

using namespace std::chrono_literals;
using api::coordination::v1::Lease;
using detail::Moment;

Moment at(Duration time) { return Moment{.steady = TimePoint(1h), .wall = WallTime(999h)} + time; }

Lease held_by(std::optional<std::string> holder, std::optional<std::int32_t> seconds = 30,
              Duration renewed = -1s) {
  return {.metadata = {.name = "lock", .resource_version = "7"},
          .spec = {.holder_identity = std::move(holder),
                   .lease_duration_seconds = seconds,
                   .acquire_time = at(-5s).wall,
                   .renew_time = at(renewed).wall,
                   .lease_transitions = 3}};
}

struct Candidate {
  explicit Candidate(LeaderElectionOptions options = {.name = "lock", .identity = "me"})
      : plan(std::move(options)) {}

  void see(const Lease& lease, Duration time) { plan.observe(&lease, at(time).steady); }
  Lease bid(Duration time) {
    const std::optional<Lease> lease = plan.bid(at(time));
    REQUIRE(lease.has_value());
    return lease.value_or(Lease{});
  }
  Lease win(Duration sent, Duration answered) {
    Lease lease = bid(sent);
    plan.accepted(lease, at(sent), at(answered).steady);
    return lease;
  }
  [[nodiscard]] bool leads(Duration time) const { return plan.is_leading(at(time).steady); }

  detail::ElectionPlan plan;
};

TEST_CASE("a Lease is free once it has stayed the same for its own duration", "[leader]") {
  const auto [what, lease, wait] = GENERATE(table<std::string, Lease, Duration>({
      {"held", held_by("other"), 30s},
      {"renewed long ago, by its holder's clock", held_by("other", 30, -24h), 30s},
      {"renewed in the future", held_by("other", 30, 24h), 30s},
      {"held with no duration", held_by("other", std::nullopt), 15s},
      {"held by another process with this identity", held_by("me"), 30s},
      {"released", held_by(""), 0s},
      {"never held", held_by(std::nullopt), 0s},
  }));
  INFO(what);
  Candidate candidate;
  candidate.see(lease, 0s);
  Lease annotated = lease;
  annotated.metadata.resource_version = "8";
  candidate.see(annotated, wait / 2);

  CHECK_FALSE(candidate.plan.bid(at(wait - 1ns)).has_value());
  const Lease bid = candidate.bid(wait);
  CHECK(bid.metadata.resource_version == "8");
  CHECK(bid.spec == api::coordination::v1::LeaseSpec{.holder_identity = "me",
                                                     .lease_duration_seconds = 15,
                                                     .acquire_time = at(wait).wall,
                                                     .renew_time = at(wait).wall,
                                                     .lease_transitions = 4});
}

TEST_CASE("a renewal restarts the wait, and so does deleting the Lease", "[leader]") {
  Candidate candidate;
  candidate.see(held_by("other"), 0s);
  candidate.see(held_by("other", 30, 1us), 10s);
  CHECK(candidate.plan.free_at() == at(40s).steady);
  candidate.plan.observe(nullptr, at(12s).steady);
  candidate.plan.observe(nullptr, at(14s).steady);
  CHECK(candidate.plan.free_at() == at(42s).steady);
}

TEST_CASE("a term is measured from when its bid was sent", "[leader]") {
  Candidate candidate;
  const Lease first = candidate.win(0s, 3s);
  CHECK(first.spec.lease_transitions == 0);
  CHECK(candidate.leads(10s - 1ns));
  CHECK_FALSE(candidate.leads(10s));

  const Lease renewed = candidate.win(4s, 9s);
  CHECK(candidate.plan.valid_until().steady == at(14s).steady);
  CHECK(renewed.spec.acquire_time == first.spec.acquire_time);
  CHECK(renewed.spec.lease_transitions == 0);
}

TEST_CASE("a renewal that is answered after the term ran out does not revive it", "[leader]") {
  Candidate candidate;
  candidate.win(0s, 0s);
  candidate.win(8s, 10s);
  CHECK_FALSE(candidate.leads(10s));
}

TEST_CASE("a renewal that client-go cannot see does not pass the lease that it saw", "[leader]") {
  Candidate candidate(
      {.identity = "me", .lease_duration = 2s, .renew_deadline = 1900ms, .retry_period = 300ms});
  candidate.win(0s, 0s);
  candidate.win(900ms, 900ms);
  CHECK(candidate.plan.valid_until().steady == at(2s).steady);
  candidate.win(1s, 1s);
  CHECK(candidate.plan.valid_until().steady == at(2900ms).steady);
}

TEST_CASE("a renewal changes the Lease even if the clock has not moved", "[leader]") {
  Candidate candidate;
  const Lease first = candidate.win(0s, 0s);
  CHECK(candidate.bid(0s).spec.renew_time != first.spec.renew_time);
}

TEST_CASE("a term is over when either clock says so", "[leader]") {
  const Moment end = at(10s);
  CHECK(at(9s).is_before(end));
  CHECK_FALSE(Moment{.steady = at(1s).steady, .wall = at(1h).wall}.is_before(end));
  CHECK_FALSE(Moment{.steady = at(11s).steady, .wall = at(-1h).wall}.is_before(end));
}

TEST_CASE("a twin that won with the same bid is not mistaken for this candidate", "[leader]") {
  Candidate candidate;
  const Lease same = candidate.bid(0s);
  candidate.plan.outbid();
  candidate.see(same, 0s);
  CHECK_FALSE(candidate.plan.bid(at(1s)).has_value());
}

TEST_CASE("only a Lease that is still this candidate's is released", "[leader]") {
  Candidate candidate;
  candidate.see(held_by(""), 0s);
  candidate.win(0s, 0s);
  CHECK(candidate.plan.release(at(1s).wall).value_or(Lease{}).spec ==
        api::coordination::v1::LeaseSpec{.holder_identity = "",
                                         .lease_duration_seconds = 1,
                                         .acquire_time = at(1s).wall,
                                         .renew_time = at(1s).wall,
                                         .lease_transitions = 4});

  candidate.see(held_by(GENERATE("successor", "me", "")), 1s);
  CHECK_FALSE(candidate.leads(1s));
  CHECK_FALSE(candidate.plan.release(at(1s).wall).has_value());
}

TEST_CASE("the count of transitions stops at its limit", "[leader]") {
  Lease worn = held_by("");
  worn.spec.lease_transitions = std::numeric_limits<std::int32_t>::max();
  Candidate candidate;
  candidate.see(worn, 0s);
  CHECK(candidate.bid(0s).spec.lease_transitions == worn.spec.lease_transitions);
}

TEST_CASE("options with which no election can work are refused", "[leader]") {
  const auto [options, complaint] = GENERATE(table<LeaderElectionOptions, std::string>({
      {LeaderElectionOptions{}, "needs a name"},
      {{.name = "My Lock"}, "\"My Lock\""},
      {{.name = "a", .namespace_ = "a/b"}, "namespace \"a/b\""},
      {{.name = "a", .identity = "\xff"}, "UTF-8"},
      {{.name = "a", .renew_deadline = 20s}, "20s, must be shorter than the lease duration, 15s"},
      {{.name = "a", .renew_deadline = 15s}, "must be shorter"},
      {{.name = "a", .renew_deadline = 2400ms}, "1.2 times"},
      {{.name = "a", .renew_deadline = -forever}, "1.2 times"},
      {{.name = "a", .retry_period = forever}, "1.2 times"},
      {{.name = "a", .retry_period = 0s}, "above zero"},
      {{.name = "a", .lease_duration = 15500ms}, "whole seconds"},
      {{.name = "a", .lease_duration = forever}, "to a year"},
  }));
  CHECK_THROWS_WITH(check_election_options(options), mentions(complaint));
}

}  // namespace
}  // namespace kubeloop::election_plan_test
