// The sample's whole test, as a function that unit tests, `explore` and benchmarks can all run.
#pragma once

#include <kubeloop/harness/cluster.hpp>

#include "foo_reconciler.hpp"

namespace sample {

inline void foo_story(kubeloop::fake::Cluster& cluster) {
  using kubeloop::api::apps::v1::Deployment;
  const auto replicas = [&] { return cluster.get<Deployment>("web").spec.replicas; };
  cluster.add<FooReconciler>();

  cluster.create(Foo{.metadata = {.name = "a"}, .spec = {.deployment_name = "web", .replicas = 2}});
  cluster.settle();
  cluster.expect("a Foo gets its Deployment", replicas() == 2);

  cluster.edit<Foo>("a", [](Foo& foo) { foo.spec.replicas = 3; });
  cluster.settle();
  cluster.expect("a changed Foo is followed", replicas() == 3);

  cluster.remove<Deployment>("web");
  cluster.settle();
  cluster.make_ready<Deployment>("web");
  cluster.settle();
  cluster.expect("a deleted Deployment is restored, and its status reported",
                 cluster.get<Foo>("a").status.available_replicas == 3);

  cluster.remove<Foo>("a");
  cluster.settle();
  cluster.expect("the Deployment goes with its Foo", cluster.list<Deployment>().empty());
}

}  // namespace sample
