// Shows FooReconciler at work on a cluster in memory.
#include <iostream>
#include <kubeloop/harness/cluster.hpp>

#include "foo_reconciler.hpp"

namespace {

using kubeloop::api::apps::v1::Deployment;
using kubeloop::fake::Cluster;
using sample::Foo;

/// Makes a change, lets the operator answer it, and prints what that did.
void show(Cluster& cluster, std::string_view title, const std::function<void()>& change) {
  std::cout << "\n== " << title << '\n';
  cluster.clear_records();
  change();
  cluster.settle();
  constexpr std::size_t shown = 4;
  const auto writes = cluster.writes();
  for (std::size_t index = 0; index < writes.size() && index < shown; ++index) {
    std::cout << "   operator: " << writes[index].to_string() << " -> " << writes[index].status
              << '\n';
  }
  if (writes.size() > shown)
    std::cout << "   ... and " << writes.size() - shown << " more writes\n";
  if (writes.empty()) std::cout << "   operator: no write needed\n";

  std::cout << "   cluster:  " << cluster.list<Foo>().size() << " Foos, "
            << cluster.list<Deployment>().size() << " Deployments";
  if (const auto foo = cluster.find<Foo>("foo-1")) {
    std::cout << "; foo-1 wants " << foo->spec.replicas << ", web-1 has "
              << cluster.get<Deployment>("web-1").spec.replicas.value_or(0) << ", "
              << foo->status.available_replicas << " available";
  }
  std::cout << '\n';
}

void tell_story() {
  Cluster cluster({.manager = {.log = kubeloop::Logger(nullptr)}});
  cluster.add<sample::FooReconciler>();
  const auto want = [&](int replicas) {
    cluster.edit<Foo>("foo-1", [replicas](Foo& foo) { foo.spec.replicas = replicas; });
  };

  show(cluster, "Create 200 Foos", [&] {
    for (int number = 1; number <= 200; ++number) {
      cluster.create(Foo{.metadata = {.name = "foo-" + std::to_string(number)},
                         .spec = {.deployment_name = "web-" + std::to_string(number)}});
    }
  });
  show(cluster, "Ask foo-1 for 3 replicas", [&] { want(3); });
  show(cluster, "Scale its Deployment to 9 by hand", [&] {
    cluster.edit<Deployment>("web-1", [](Deployment& deployment) { deployment.spec.replicas = 9; });
  });
  show(cluster, "Delete its Deployment", [&] { cluster.remove<Deployment>("web-1"); });
  show(cluster, "Let the Deployment become ready",
       [&] { cluster.make_ready<Deployment>("web-1"); });
  show(cluster, "Ask for 5 while the server drops the watch and fails twice", [&] {
    cluster.fail({.resource = "foos"}, kubeloop::fake::Fault::expired_watch);
    cluster.fail({.verb = "patch"}, kubeloop::fake::Fault::server_error, 2);
    want(5);
  });
  show(cluster, "Crash the operator, and start it again", [&] { cluster.restart(); });
  show(cluster, "Delete foo-1: its Deployment is collected", [&] { cluster.remove<Foo>("foo-1"); });
  std::cout << "\nThat was a fake API server in memory. For a real one: ./run demo --real\n";
}

}  // namespace

int main() {
  try {
    tell_story();
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
