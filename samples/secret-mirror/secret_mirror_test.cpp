#include "secret_mirror.hpp"

#include <kubeloop/harness/changes.hpp>
#include <kubeloop/harness/explore.hpp>

#include "support/catch.hpp"
#include "support/seeds.hpp"

namespace secret_mirror {
namespace {

using kubeloop::fake::Cluster;

/// Of the targets, "a" and "b" consent, "closed" does not, and "taken" has a Secret of that name.
void start(Cluster& cluster) {
  cluster.add<MirrorReconciler>();
  for (const char* name : {"a", "b", "taken"}) {
    cluster.create(Namespace{.metadata = {.name = name, .labels = {{consent_label, "default"}}}});
  }
  cluster.create(Namespace{.metadata = {.name = "closed"}});
  cluster.create(
      Secret{.metadata = {.name = "tls", .namespace_ = "taken"}, .data = {{"key", "theirs"}}});
  cluster.create(Secret{.metadata = {.name = "tls"}, .data = {{"key", "one"}}});
  cluster.create(
      SecretMirror{.metadata = {.name = "m"},
                   .spec = {.secret_name = "tls", .namespaces = {"a", "b", "closed", "taken"}}});
}

TEST_CASE("a Secret is copied where it is welcome, and the copies follow it", "[secret-mirror]") {
  Cluster cluster;
  start(cluster);
  cluster.settle();
  const SecretMirrorStatus status = cluster.get<SecretMirror>("m").status;
  CHECK(status.mirrored_to == std::vector<std::string>{"a", "b"});
  CHECK_THAT(status.conditions.at(0).message, mentions("closed, taken"));

  cluster.edit<Secret>("tls", [](Secret& secret) { secret.data["key"] = "two"; });
  cluster.edit<Namespace>("b",
                          [](Namespace& space) { space.metadata.labels.erase(consent_label); });
  cluster.settle();
  CHECK(cluster.get<Secret>({"a", "tls"}).data.at("key") == "two");
  CHECK_FALSE(cluster.find<Secret>({"b", "tls"}));

  cluster.remove<Secret>("tls");
  cluster.settle();
  CHECK(cluster.list<Secret>(mirror_label).empty());
  CHECK(cluster.get<SecretMirror>("m").status.conditions.at(0).reason == "SecretMissing");
}

TEST_CASE("no fault leaves a copy behind, or touches another's Secret", "[secret-mirror]") {
  const auto scenario = [](Cluster& cluster) {
    start(cluster);
    cluster.always("the other Secret is as it was", [&] {
      return cluster.get<Secret>({"taken", "tls"}).data.at("key") == "theirs";
    });
    cluster.run_a_while();
    cluster.remove<SecretMirror>("m");
    cluster.settle();
    cluster.expect("all is gone",
                   cluster.list<Secret>(mirror_label).empty() && !cluster.find<SecretMirror>("m"));
  };
  CHECK(kubeloop::fake::explore(scenario, {.seeds = kubeloop::test::seed_count(100)}).faults > 0);
}

TEST_CASE("a copy that lands after its mirror has gone is removed", "[secret-mirror]") {
  Cluster cluster;
  start(cluster);
  cluster.settle();
  const auto copy = cluster.get<Secret>({"a", "tls"});
  const SecretMirrorSpec spec = cluster.get<SecretMirror>("m").spec;
  cluster.remove<SecretMirror>("m");
  cluster.settle();

  cluster.create(Secret{.metadata = {.name = "tls",
                                     .namespace_ = "a",
                                     .labels = copy.metadata.labels,
                                     .annotations = copy.metadata.annotations}});
  SECTION("while no mirror has that name") {
    cluster.settle();
    CHECK(cluster.list<Secret>(mirror_label).empty());
  }
  SECTION("for a new mirror of that name") {
    cluster.create(SecretMirror{.metadata = {.name = "m"}, .spec = spec});
    cluster.settle();
    CHECK(cluster.get<Secret>({"a", "tls"}).data == copy.data);
  }
}

TEST_CASE("a SecretMirror follows any change of its spec", "[secret-mirror]") {
  const auto set_up = [](Cluster& cluster) {
    start(cluster);
    cluster.create(Secret{.metadata = {.name = "ca"}, .data = {{"key", "root"}}});
    cluster.create(Secret{.metadata = {.name = "login"}, .data = {{"key", "word"}}});
    cluster.settle();
  };
  const SecretMirror mirror{.metadata = {.name = "second"},
                            .spec = {.secret_name = "ca", .namespaces = {"a"}}};
  const auto summary =
      kubeloop::fake::explore_changes(mirror, set_up,
                                      {.seeds = 5,
                                       .values = {{"spec.secretName", {"login", "missing"}},
                                                  {"spec.namespaces[*]", {"b", "closed"}}}});
  CHECK(summary.without_effect.empty());
}

}  // namespace
}  // namespace secret_mirror
