#include "cron.hpp"

#include <kubeloop/harness/changes.hpp>
#include <kubeloop/harness/explore.hpp>

#include "support/catch.hpp"
#include "support/seeds.hpp"
#include "webhooks.hpp"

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
  CHECK(kubeloop::fake::explore(scenario, {.seeds = kubeloop::test::seed_count(50)}).faults > 0);
}

TEST_CASE("a shorthand is expanded, and the creator cannot be changed", "[cron]") {
  Cluster cluster;
  cluster.configure(add_webhooks);
  const Routine created = cluster.create(routine("@daily"));
  CHECK(created.spec.schedule == "0 0 * * *");
  const auto edited = cluster.edit<Routine>(
      "backup", [](Routine& one) { one.metadata.annotations[creator_annotation] = "another"; });
  CHECK(edited.metadata.annotations.at(creator_annotation) ==
        created.metadata.annotations.at(creator_annotation));
}

TEST_CASE("a Routine that could never run is refused, in either version", "[cron]") {
  Cluster cluster;
  cluster.configure(add_webhooks);
  CHECK_THROWS_WITH(cluster.create(routine("0 0 30 2 *", -1)),
                    mentions("spec.schedule") && mentions("spec.history"));
  CHECK_THROWS_WITH(cluster.create(v2::Routine{.metadata = {.name = std::string(53, 'a')},
                                               .spec = {.schedule = {.hour = "24"}, .image = "a"}}),
                    mentions("spec.schedule") && mentions("metadata.name"));
  CHECK(cluster.list<Routine>().empty());
}

TEST_CASE("a Routine of the second version runs, and shows its status", "[cron]") {
  Cluster cluster;
  cluster.add<RoutineReconciler>();
  cluster.configure(add_webhooks);
  cluster.create(v2::Routine{.metadata = {.name = "backup"},
                             .spec = {.schedule = {.minute = "30", .hour = "3"}, .image = "a"}});
  cluster.advance(4h);
  CHECK(cluster.get<Routine>("backup").spec.schedule == "30 3 * * *");
  CHECK(cluster.get<v2::Routine>("backup").status.last_schedule_time.to_string() ==
        "2025-01-01T03:30:00Z");
  cluster.remove<v2::Routine>("backup");
  cluster.settle();
  CHECK(cluster.list<Job>().empty());
}

TEST_CASE("any schedule comes back from the second version as it was", "[cron]") {
  Cluster cluster;
  cluster.configure([](kubeloop::Manager& manager) {
    manager.add_conversion<Routine, v2::Routine>(v2::upgrade, v2::downgrade);
  });
  const std::string line = GENERATE(as<std::string>(), "1 2 3 4 5", "nightly", " 1  2 3 4 5 6", "");
  cluster.create(routine(line));
  cluster.edit<v2::Routine>("backup", [](v2::Routine& one) { one.spec.history = 9; });
  CHECK(cluster.get<Routine>("backup").spec.schedule == line);
  cluster.edit<v2::Routine>("backup", [](v2::Routine& one) { one.spec.schedule = {.day = "7"}; });
  CHECK(cluster.get<Routine>("backup").spec.schedule == "* * 7 * *");
  CHECK(cluster.get<Routine>("backup").metadata.annotations.empty());
}

TEST_CASE("a Routine recovers from a schedule that makes no sense", "[cron]") {
  const auto set_up = [](Cluster& cluster) {
    cluster.add<RoutineReconciler>();
    cluster.settle();
  };
  CHECK(kubeloop::fake::explore_changes(routine("30 3 * * *"), set_up, {.seeds = 5}).recoveries >
        0);
}

}  // namespace
}  // namespace cron
