#include <kubeloop/api/core/v1.hpp>
#include <kubeloop/harness/explore.hpp>
#include <kubeloop/object/fields.hpp>

#include "support/catch.hpp"

namespace kubeloop::harness_webhooks_test {

struct Span {
  std::int32_t size{};
};
KUBELOOP_FIELDS(Span, size)

namespace v1 {
/// In centimetres.
struct Rod {
  ObjectMeta metadata{};
  Span spec{};
};
KUBELOOP_RESOURCE(Rod, "test.example.com", "v1", "rods")
}  // namespace v1

namespace v2 {
/// In millimetres.
struct Rod {
  ObjectMeta metadata{};
  Span spec{};
};
KUBELOOP_RESOURCE(Rod, "test.example.com", "v2", "rods", .storage())
}  // namespace v2

namespace {

using namespace std::chrono_literals;
using api::core::v1::ConfigMap;
using api::core::v1::Secret;

/// Reads and applies the version that is not stored.
class RodReconciler : public Reconciler<v1::Rod> {
  void setup(Setup& setup) override { setup.owns<ConfigMap>(); }

  Task<Result> reconcile(const v1::Rod& rod, Context& context) override {
    co_await context.apply_owned(ConfigMap{.metadata = {.name = rod.metadata.name},
                                           .data = {{"size", std::to_string(rod.spec.size)}}});
    co_return Result::done();
  }
};

void add_rods(Manager& manager) {
  manager.add<RodReconciler>();
  manager.add_conversion<v1::Rod, v2::Rod>(
      [](const v1::Rod& from, v2::Rod& to, WebhookContext&) { to.spec.size = from.spec.size * 10; },
      [](const v2::Rod& from, v1::Rod& to, WebhookContext&) -> Task<> {
        co_await sleep_for(1s);
        to.spec.size = from.spec.size / 10;
      });
  manager.add_defaulter<v2::Rod>({.on_write = [](v2::Rod& rod, Admission&) {
    if (rod.spec.size == 0) rod.spec.size = 50;
  }});
  manager.add_validator<v2::Rod>({.on_write = [](const v2::Rod& rod, Admission&) {
    return rod.spec.size > 1000 ? Verdict::deny("it is too long") : Verdict::allow();
  }});
  manager.add_defaulter<ConfigMap>(
      {.on_write = [](ConfigMap& map, Admission&) { map.metadata.labels["seen"] = "yes"; }});
}

/// Allows a ConfigMap only if a Secret has its name.
std::function<void(Manager&)> needing_secret(const WebhookOptions& options) {
  return [options](Manager& manager) {
    manager.add_validator<ConfigMap>(
        {.on_create = [](const ConfigMap& map, Admission& admission) -> Task<Verdict> {
          const auto secrets = admission.client().resource<Secret>("default");
          const auto secret = co_await secrets.find(map.metadata.name);
          co_return secret ? Verdict::allow() : Verdict::deny("it has no Secret");
        }},
        options);
  };
}

TEST_CASE("the test's own calls go through webhooks, while the operator stands still",
          "[harness]") {
  fake::Cluster cluster;
  cluster.configure(add_rods);
  CHECK(cluster.create(v1::Rod{.metadata = {.name = "a"}}).spec.size == 5);
  CHECK(cluster.get<v2::Rod>("a").spec.size == 50);
  cluster.settle();

  const WallTime before = cluster.now();
  cluster.clear_records();
  cluster.edit<v1::Rod>("a", [](v1::Rod& rod) { rod.spec.size = 7; });
  CHECK_THROWS_WITH(cluster.edit<v1::Rod>("a", [](v1::Rod& rod) { rod.spec.size = 101; }),
                    mentions("denied the request: it is too long"));
  CHECK(cluster.list<v1::Rod>().at(0).spec.size == 7);
  CHECK(cluster.now() == before);
  CHECK(cluster.requests().empty());
}

TEST_CASE("an operator converges through its own webhooks, under faults", "[harness]") {
  const fake::ExploreSummary summary = fake::explore(
      [](fake::Cluster& cluster) {
        cluster.configure(add_rods);
        cluster.always("every rod has a size", [&] {
          return std::ranges::all_of(cluster.list<v1::Rod>(),
                                     [](const v1::Rod& rod) { return rod.spec.size > 0; });
        });
        cluster.create(v1::Rod{.metadata = {.name = "a"}});
        cluster.run_a_while();
        cluster.edit<v2::Rod>("a", [](v2::Rod& rod) { rod.spec.size = 80; });
        cluster.settle();
        const auto map = cluster.get<ConfigMap>("a");
        cluster.expect("it saw the old version", map.data.at("size") == "8");
        cluster.expect("its write was defaulted", map.metadata.labels.contains("seen"));
      },
      {.seeds = 20});
  CHECK(summary.faults > 0);
}

TEST_CASE("a handler reads from the cluster with the permissions that it declares", "[harness]") {
  fake::Cluster cluster;
  cluster.create(Secret{.metadata = {.name = "a"}});
  SECTION("with them") {
    cluster.configure(needing_secret({.permissions = {{.resource = "secrets", .verbs = {"get"}}}}));
    CHECK_NOTHROW(cluster.create(ConfigMap{.metadata = {.name = "a"}}));
    CHECK_THROWS_AS(cluster.create(ConfigMap{.metadata = {.name = "b"}}), ApiError);
  }
  SECTION("without") {
    cluster.configure(needing_secret({}));
    CHECK_THROWS_WITH(cluster.create(ConfigMap{.metadata = {.name = "a"}}),
                      mentions("not permitted to get secrets") && mentions("webhook's options"));
  }
}

}  // namespace
}  // namespace kubeloop::harness_webhooks_test
