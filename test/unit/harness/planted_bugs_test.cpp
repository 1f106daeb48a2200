// Reconcilers that pass a plain test and are wrong, each with a twin that is right.
#include <kubeloop/api/core/v1.hpp>
#include <kubeloop/harness/explore.hpp>
#include <set>

#include "support/catch.hpp"
#include "support/process.hpp"
#include "support/scripted_reconciler.hpp"
#include "support/seeds.hpp"

namespace kubeloop::test::planted_bugs_test {
namespace {

using api::core::v1::ConfigMap;
using fake::Cluster;
using fake::Fault;

/// The status cannot say whether a child was made if the reply to its creation is lost. Its
/// generated name is used again only for an equal child, and these differ, as random tokens would.
void duplicate_child(Cluster& cluster, bool fixed) {
  const auto tries = std::make_shared<int>();
  add_script(cluster,
             {.setup = [](WidgetSetup& setup) { setup.owns<ConfigMap>(); },
              .reconcile = [=](const Widget& object, WidgetContext& context) -> Task<Result> {
                const auto children = co_await context.owned<ConfigMap>();
                if (fixed && !children.empty()) context.status().note = "made";
                if (fixed ? !children.empty() : object.status.note == "made")
                  co_return Result::done();
                ConfigMap child{.data = {{"token", std::to_string(++*tries)}}};
                (fixed ? child.metadata.name : child.metadata.generate_name) = object.metadata.name;
                co_await context.create_owned(child);
                context.status().note = "made";
                co_return Result::done();
              }});
  cluster.allow_difference<ConfigMap>({.field = "data.token"});
  cluster.always("there is at most one child",
                 [&] { return cluster.list<ConfigMap>().size() <= 1; });
  cluster.create(widget("a"));
  cluster.settle();
  cluster.expect("there is a child", cluster.list<ConfigMap>().size() == 1);
}

/// A bucket whose name is stored only after it is made is lost if the operator dies in between.
void leaked_resource(Cluster& cluster, bool fixed) {
  const auto buckets = std::make_shared<std::set<std::string>>();
  const auto name_for = [=](const Widget& object) {
    if (fixed) return object.metadata.uid;
    return object.status.note.empty() ? "bucket-" + std::to_string(buckets->size())
                                      : object.status.note;
  };
  add_script(cluster,
             {.setup = [](WidgetSetup& setup) { setup.finalizer("example.com/bucket"); },
              .reconcile = [=](const Widget& object, WidgetContext& context) -> Task<Result> {
                context.status().note = *buckets->insert(name_for(object)).first;
                co_return Result::done();
              },
              .finalize = [=](const Widget& object, WidgetContext&) -> Task<Finalization> {
                buckets->erase(name_for(object));
                co_return Finalization::release();
              }});
  cluster.create(widget("a"));
  cluster.run_a_while();
  cluster.remove<Widget>("a");
  cluster.settle();
  cluster.expect("no bucket is left", buckets->empty() && !cluster.find<Widget>("a"));
}

/// The cache may not show yet that someone has protected the object.
void stale_read(Cluster& cluster, bool fixed) {
  add_script(cluster, {.setup =
                           [](WidgetSetup& setup) {
                             setup.reads<ConfigMap>();
                             setup.writes<ConfigMap>();
                           },
                       .reconcile = [fixed](const Widget&, WidgetContext& context) -> Task<Result> {
                         const auto map = co_await context.find<ConfigMap>("data");
                         if (!map || map->data.contains("keep")) co_return Result::done();
                         co_await context.client().resource<ConfigMap>("default").remove(
                             "data",
                             {.resource_version = fixed ? map->metadata.resource_version : ""});
                         co_return Result::done();
                       }});
  cluster.create(ConfigMap{.metadata = {.name = "data"}});
  cluster.settle();
  cluster.edit<ConfigMap>("data", [](ConfigMap& map) { map.data["keep"] = "yes"; });
  cluster.always("the protected data is there",
                 [&] { return cluster.find<ConfigMap>("data") != nullptr; });
  cluster.create(widget("sweep"));
  cluster.settle();
}

/// Nobody calls `gone` for an object that was deleted while the operator was down.
void missed_delete(Cluster& cluster, bool fixed) {
  const auto records = std::make_shared<std::set<std::string>>();
  add_script(cluster, {.setup =
                           [fixed](WidgetSetup& setup) {
                             if (fixed) setup.finalizer("example.com/dns");
                           },
                       .reconcile = [=](const Widget& object, WidgetContext&) -> Task<Result> {
                         records->insert(object.metadata.name);
                         co_return Result::done();
                       },
                       .finalize = [=](const Widget& object, WidgetContext&) -> Task<Finalization> {
                         records->erase(object.metadata.name);
                         co_return Finalization::release();
                       },
                       .gone =
                           [=](const ObjectKey& key) {
                             if (!fixed) records->erase(key.name);
                           }});
  cluster.create(widget("a"));
  cluster.settle();
  cluster.expect("the record is made", records->contains("a"));
  cluster.remove<Widget>("a");
  cluster.settle();
  cluster.expect("the record is removed", records->empty());
}

/// A step that is taken only when the one before it has just happened is skipped after a failure.
void edge_triggered(Cluster& cluster, bool fixed) {
  add_script(cluster, {.setup = [](WidgetSetup& setup) { setup.owns<ConfigMap>(); },
                       .reconcile = [fixed](const Widget&, WidgetContext& context) -> Task<Result> {
                         const auto first =
                             co_await context.apply_owned(ConfigMap{.metadata = {.name = "first"}});
                         if (fixed || first.outcome == ApplyOutcome::created) {
                           co_await context.apply_owned(ConfigMap{.metadata = {.name = "second"}});
                         }
                         co_return Result::done();
                       }});
  cluster.create(widget("a"));
  cluster.settle();
  cluster.expect("both steps were taken", cluster.find<ConfigMap>("second") != nullptr);
}

using Scenario = void (*)(Cluster&, bool);

fake::ExploreFailure failure_of(Scenario scenario, const fake::ExploreOptions& options = {}) {
  try {
    fake::explore([scenario](Cluster& cluster) { scenario(cluster, false); }, options);
  } catch (const fake::ExploreFailure& failure) {
    return failure;
  }
  throw Error("explore found nothing");
}

TEST_CASE("a planted bug passes a plain test and is caught by explore; its twin is not",
          "[explore]") {
  const auto [scenario, broken] = GENERATE(table<Scenario, const char*>({
      {duplicate_child, "there is at most one child"},
      {leaked_resource, "no bucket is left"},
      {stale_read, "the protected data is there"},
      {missed_delete, "the record is removed"},
      {edge_triggered, "both steps were taken"},
  }));
  INFO(broken);
  Cluster plain;
  CHECK_NOTHROW(scenario(plain, false));

  const fake::ExploreFailure failure = failure_of(scenario);
  CHECK_THAT(failure.what(), mentions(broken) && mentions("FAULT"));
  CHECK(failure.faults().size() <= 2);

  const int twin_seeds = seed_count(100);
  const auto summary = fake::explore([twin = scenario](Cluster& cluster) { twin(cluster, true); },
                                     {.seeds = twin_seeds});
  CHECK(summary.runs == twin_seeds);
  CHECK(summary.faults > twin_seeds / 5);
}

TEST_CASE("a failure is shrunk to the faults that matter", "[explore]") {
  const std::vector faults{Fault::lost_reply, Fault::lag, Fault::slow_request};
  const fake::ExploreFailure duplicate = failure_of(duplicate_child, {.faults = faults});
  INFO(duplicate.what());
  CHECK(duplicate.faults() == std::vector{Fault::lost_reply});
  CHECK(failure_of(leaked_resource, {.faults = {Fault::crash_before, Fault::lag}}).faults() ==
        std::vector{Fault::crash_before});
  CHECK(std::string(failure_of(duplicate_child,
                               {.first_seed = duplicate.seed(), .seeds = 1, .faults = faults})
                        .what()) == duplicate.what());
}

TEST_CASE("a scenario with state of its own is told that it does not repeat", "[explore]") {
  int runs = 0;
  CHECK_THROWS_WITH(fake::explore([&](Cluster& cluster) { cluster.expect("luck", ++runs != 30); }),
                    mentions("does not repeat"));
}

// Hidden: the next test runs it in a process of its own.
TEST_CASE("print an explored failure", "[.]") { std::puts(failure_of(duplicate_child).what()); }

TEST_CASE("the same seed gives the same run in another process", "[explore]") {
  const ProcessResult other = run_process(
      {std::filesystem::read_symlink("/proc/self/exe").string(), "print an explored failure"});
  CHECK_THAT(other.out, mentions(failure_of(duplicate_child).what()));
}

}  // namespace
}  // namespace kubeloop::test::planted_bugs_test
