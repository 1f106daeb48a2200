#include "website.hpp"

#include <kubeloop/harness/changes.hpp>
#include <kubeloop/harness/explore.hpp>

#include "support/catch.hpp"
#include "support/seeds.hpp"

namespace website {
namespace {

using kubeloop::fake::Cluster;

bool is_ready(Cluster& cluster) {
  return kubeloop::is_condition_true(cluster.get<Website>("blog").status.conditions, "Ready");
}

TEST_CASE("a Website is Ready once its Deployment has rolled out", "[website]") {
  Cluster cluster;
  cluster.add<WebsiteReconciler>();
  cluster.create(Website{.metadata = {.name = "blog"}, .spec = {.replicas = 3}});
  cluster.settle();
  CHECK(cluster.get<Service>("blog").spec.ports.at(0).port == 80);
  CHECK_FALSE(is_ready(cluster));
  CHECK(cluster.events().at(0).message == "Rolling out nginx:1.27");

  cluster.make_ready<Deployment>("blog");
  cluster.settle();
  CHECK(is_ready(cluster));
  CHECK(cluster.get<Website>("blog").status.ready_replicas == 3);

  cluster.edit<Website>("blog", [](Website& site) { site.spec.image = "nginx:1.28"; });
  cluster.settle();
  CHECK_FALSE(is_ready(cluster));
  CHECK(cluster.get<Website>("blog").status.observed_generation == 2);
}

TEST_CASE("a page that is taken away leaves nothing behind, whatever goes wrong", "[website]") {
  const auto scenario = [](Cluster& cluster) {
    cluster.add<WebsiteReconciler>();
    cluster.play_workloads();
    cluster.create(Website{.metadata = {.name = "blog"}, .spec = {.page = "<h1>Hello</h1>"}});
    cluster.run_a_while();
    cluster.edit<Website>("blog", [](Website& site) { site.spec.page.reset(); });
    cluster.settle();
    cluster.expect("the ConfigMap is pruned", !cluster.find<ConfigMap>("blog"));
    cluster.expect("its volume is gone",
                   cluster.get<Deployment>("blog").spec.template_.spec.volumes.empty());
    cluster.expect("the Website is Ready", is_ready(cluster));
  };
  CHECK(kubeloop::fake::explore(scenario, {.seeds = kubeloop::test::seed_count(50)}).faults > 0);
}

TEST_CASE("a Website follows any change of its spec", "[website]") {
  const auto set_up = [](Cluster& cluster) {
    cluster.add<WebsiteReconciler>();
    cluster.play_workloads();
    cluster.settle();
  };
  const auto summary =
      kubeloop::fake::explore_changes(Website{.metadata = {.name = "blog"}}, set_up, {.seeds = 5});
  CHECK(summary.without_effect.empty());
  CHECK(summary.recoveries > 0);
}

}  // namespace
}  // namespace website
