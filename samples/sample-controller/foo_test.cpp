#include <kubeloop/harness/changes.hpp>
#include <kubeloop/harness/explore.hpp>

#include "foo_story.hpp"
#include "support/catch.hpp"
#include "support/seeds.hpp"

namespace sample {
namespace {

using kubeloop::api::apps::v1::Deployment;

TEST_CASE("a Foo's story holds, with and without faults", "[sample-controller]") {
  kubeloop::fake::Cluster cluster;
  CHECK_NOTHROW(foo_story(cluster));
  CHECK(kubeloop::fake::explore(foo_story, {.seeds = kubeloop::test::seed_count(50)}).faults > 0);
}

TEST_CASE("a Foo that names another Deployment loses the old one", "[sample-controller]") {
  kubeloop::fake::Cluster cluster;
  cluster.add<FooReconciler>();
  cluster.create(Foo{.metadata = {.name = "a"}, .spec = {.deployment_name = "old"}});
  cluster.settle();
  cluster.edit<Foo>("a", [](Foo& foo) { foo.spec.deployment_name = "new"; });
  cluster.settle();
  CHECK_FALSE(cluster.find<Deployment>("old"));
  CHECK(cluster.find<Deployment>("new"));
}

TEST_CASE("a Foo follows any change of its spec", "[sample-controller]") {
  const auto set_up = [](kubeloop::fake::Cluster& cluster) {
    cluster.add<FooReconciler>();
    cluster.settle();
  };
  const Foo foo{.metadata = {.name = "a"}, .spec = {.deployment_name = "web"}};
  CHECK(kubeloop::fake::explore_changes(foo, set_up, {.seeds = 5}).without_effect.empty());
}

}  // namespace
}  // namespace sample
