#include "cron.hpp"

#include <kubeloop/harness/explore.hpp>

#include "support/catch.hpp"

namespace cron {
namespace {

using namespace std::chrono_literals;
using kubeloop::fake::Cluster;

Routine routine(std::string schedule, int history = 3) {
  return {.metadata = {.name = "backup"},
          .spec = {.schedule = std::move(schedule), .image = "busybox", .history = history}};
}

/// Collects the creation time of every Job from now on.
std::shared_ptr<std::vector<std::string>> follow_jobs(Cluster& cluster) {
  auto starts = std::make_shared<std::vector<std::string>>();
  cluster.server().on_change([starts](const kubeloop::fake::StoredChange& change) {
    if (change.resource.kind != "Job" || change.before != nullptr) return;
    starts->emplace_back(change.after->at_pointer("/metadata/creationTimestamp").as_string());
  });
  return starts;
}

TEST_CASE("a schedule gives its next time", "[cron]") {
  // 1 January 2025 was a Wednesday.
  const Minute new_year = std::chrono::sys_days(2025y / 1 / 1);
  const auto [text, wait] =
      GENERATE(table<const char*, std::chrono::minutes>({{"* * * * *", 1min},
                                                         {"*/20 8-18 * * *", 8h},
                                                         {"0 0 * * 1,6", 72h},
                                                         {"0 0 2 * 6", 24h},
                                                         {"5/10 * * * *", 5min}}));
  CHECK(Schedule(text).next(new_year) == new_year + wait);
  for (const char* bad : {"", "* * * *", "60 * * * *", "*/0 * * * *", "a * * * *", "0 0 30 2 *"}) {
    CHECK_THROWS_AS(Schedule(bad).next(new_year), kubeloop::TerminalError);
  }
}

TEST_CASE("a month of weekdays starts each Job on time, and keeps the last few", "[cron]") {
  Cluster cluster;
  const auto starts = follow_jobs(cluster);
  cluster.add<RoutineReconciler>();
  cluster.play_workloads();
  cluster.create(routine("30 3 * * 1-5"));
  cluster.advance(std::chrono::days(31));
  REQUIRE(starts->size() == 23);
  CHECK(starts->at(3) == "2025-01-06T03:30:00Z");
  CHECK(cluster.list<Job>().size() == 3);
  CHECK(cluster.get<Routine>("backup").status.last_schedule_time.to_string() ==
        "2025-01-31T03:30:00Z");
}

TEST_CASE("a schedule that makes no sense is reported in the status", "[cron]") {
  Cluster cluster({.manager = {.log = kubeloop::Logger(nullptr)}});
  cluster.add<RoutineReconciler>();
  cluster.create(routine("nightly"));
  cluster.settle();
  CHECK_THAT(cluster.get<Routine>("backup").status.conditions.at(0).message,
             mentions("five fields"));
}

TEST_CASE("no fault runs a time twice, or skips one", "[cron]") {
  const auto scenario = [](Cluster& cluster) {
    const auto starts = follow_jobs(cluster);
    cluster.add<RoutineReconciler>();
    cluster.play_workloads();
    cluster.create(routine("0 * * * *", 1));
    cluster.advance(150min);
    cluster.settle();
    cluster.expect("two Jobs have run", starts->size() == 2);
  };
  CHECK(kubeloop::fake::explore(scenario, {.seeds = 50}).faults > 0);
}

}  // namespace
}  // namespace cron
