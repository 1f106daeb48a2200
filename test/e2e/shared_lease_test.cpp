// kube-controller-manager stands for every candidate that is built on client-go.
#include <csignal>
#include <kubeloop/api/coordination/v1.hpp>
#include <kubeloop/config/kubeconfig.hpp>
#include <kubeloop/leader/leader_elector.hpp>
#include <kubeloop/loop/loop_thread.hpp>
#include <set>

#include "support/catch.hpp"
#include "support/control_plane.hpp"
#include "support/paths.hpp"

namespace kubeloop::shared_lease_test {
namespace {

using namespace std::chrono_literals;
using api::coordination::v1::Lease;
using api::coordination::v1::LeaseSpec;
using test::eventually;

constexpr auto lease_duration = 6s;

ClusterConfig admin_config() {
  return parse_kubeconfig(test::read_file(test::shared_control_plane().kubeconfig()));
}

/// Stands for election until it is stopped.
struct OwnCandidate {
  OwnCandidate(const std::string& space, bool release)
      : elector(Client(thread.loop(), admin_config()), {.name = "shared",
                                                        .namespace_ = space,
                                                        .identity = "kubeloop",
                                                        .lease_duration = lease_duration,
                                                        .renew_deadline = 5s,
                                                        .retry_period = 500ms,
                                                        .release = release}) {
    thread.spawn(elector.lead(sleep_for(forever)));
  }

  [[nodiscard]] bool wins() const {
    return eventually([this] { return elector.is_leader(); });
  }

  LoopThread thread;
  LeaderElector elector;
};

struct Contest {
  [[nodiscard]] std::unique_ptr<test::Process> start_go_candidate() const {
    auto process = std::make_unique<test::Process>(std::vector<std::string>{
        test::source_path("tools/control-plane").string(), "controllers",
        plane.kubeconfig().parent_path().string(), "--leader-elect=true",
        "--leader-elect-resource-name=shared", "--leader-elect-resource-namespace=" + space,
        "--leader-elect-lease-duration=6s", "--leader-elect-renew-deadline=5s",
        "--leader-elect-retry-period=500ms"});
    process->wait_for_line("to acquire leader lease");
    return process;
  }

  LeaseSpec spec() { return thread.run(client.resource<Lease>(space).get("shared")).spec; }
  std::string holder() { return spec().holder_identity.value_or(""); }
  bool go_wins() {
    return eventually([this] { return !holder().empty() && holder() != "kubeloop"; });
  }

  /// Everyone who holds the Lease from now until well after it would have run out unrenewed.
  std::set<std::string> holders_over_a_lease() {
    std::set<std::string> holders;
    const TimePoint end = thread.loop().after(lease_duration + 2s);
    REQUIRE(eventually([&] {
      holders.insert(holder());
      return thread.loop().now() > end;
    }));
    return holders;
  }

  test::ControlPlane& plane = test::shared_control_plane();
  std::string space = plane.fresh_namespace();
  LoopThread thread;
  Client client{thread.loop(), admin_config()};
};

TEST_CASE("a Lease is shared with kube-controller-manager, in both directions", "[leader]") {
  Contest contest;

  // Go respects a Lease that is renewed, and takes one that is released.
  OwnCandidate first(contest.space, true);
  REQUIRE(first.wins());
  auto go = contest.start_go_candidate();
  CHECK(contest.holders_over_a_lease() == std::set<std::string>{"kubeloop"});
  first.thread.stop();
  REQUIRE(contest.go_wins());
  CHECK(contest.spec().lease_transitions == 1);

  // Its own is respected while it renews, and taken when it stops. It then learns that it has lost.
  const std::string go_identity = contest.holder();
  OwnCandidate second(contest.space, false);
  CHECK(contest.holders_over_a_lease() == std::set<std::string>{go_identity});
  CHECK_FALSE(second.elector.is_leader());
  go->signal(SIGSTOP);
  const LeaseSpec frozen = contest.spec();
  REQUIRE(second.wins());
  const LeaseSpec taken = contest.spec();
  CHECK(taken.lease_transitions == 2);
  CHECK(taken.acquire_time.value_or(MicroTime()).time_point() -
            frozen.renew_time.value_or(MicroTime()).time_point() >=
        lease_duration);
  go->signal(SIGCONT);
  CHECK_THAT(go->wait().err, mentions("leaderelection lost"));
  CHECK(contest.holder() == "kubeloop");

  // It takes a Lease that was abandoned.
  go = contest.start_go_candidate();
  second.thread.stop();
  REQUIRE(contest.go_wins());
  CHECK(contest.spec().lease_transitions == 3);
}

}  // namespace
}  // namespace kubeloop::shared_lease_test
