#include <kubeloop/api/core/v1.hpp>

#include "support/catch.hpp"
#include "support/scripted_reconciler.hpp"

namespace kubeloop::test::views_test {
namespace {

using namespace std::chrono_literals;
using api::core::v1::ConfigMap;
using api::core::v1::Secret;

ConfigMap config_map(const ObjectKey& key, std::map<std::string, std::string> labels = {}) {
  return {.metadata = {.name = key.name, .namespace_ = key.namespace_, .labels = std::move(labels)},
          .data = {{"k", "v"}}};
}

template <class T>
std::string names_in(const Snapshot<T>& objects) {
  std::string names;
  for (const Ref<T> object : objects) names += object->metadata.name + ' ';
  return names;
}

/// The error of a reconcile that does this, or "".
std::string error_of(std::function<void(WidgetSetup&)> setup,
                     const std::function<Task<>(WidgetContext&)>& body) {
  fake::Cluster cluster(quiet());
  add_script(cluster, {.setup = std::move(setup),
                       .reconcile = [&](const Widget&, WidgetContext& context) -> Task<Result> {
                         co_await body(context);
                         co_return Result::done();
                       }});
  cluster.create(widget("a"));
  return cluster.reconcile_once().value().error.value_or("");
}

TEST_CASE("what setup does not declare is an error that names the missing line", "[controller]") {
  const auto read_secret = [](WidgetContext& context) -> Task<> {
    co_await context.get<Secret>("tls");
  };
  CHECK_THAT(error_of({}, read_secret),
             mentions(R"(cannot read Secret "default/tls" from the cache)") &&
                 mentions("Add setup.reads<Secret>()"));
  CHECK_THAT(error_of([](WidgetSetup& setup) { setup.reads<Secret>({.namespaces = {"vault"}}); },
                      read_secret),
             mentions("does not hold that namespace"));
  CHECK_THAT(error_of([](WidgetSetup& setup) { setup.reads<Secret>(); }, read_secret),
             mentions("404 NotFound"));
  CHECK_THAT(error_of({},
                      [](WidgetContext& context) -> Task<> {
                        co_await context.apply_owned(config_map({"", "m"}));
                      }),
             mentions("Add setup.owns<ConfigMap>()"));
  CHECK_THAT(error_of({},
                      [](WidgetContext& context) -> Task<> {
                        co_return context.record(EventType::normal, "A", "b");
                      }),
             mentions("Add setup.records_events()"));
}

TEST_CASE("a reference triggers the objects that name it, and no others", "[controller]") {
  fake::Cluster cluster;
  add_script(
      cluster, {.setup = [](WidgetSetup& setup) {
        setup.references<ConfigMap>([](const Widget& object) { return object.spec.config_map; });
      }});
  cluster.create(widget("a", {.config_map = "m"}));
  cluster.create(widget("b", {.config_map = "other"}));
  cluster.create(widget("c"));
  cluster.settle();
  cluster.clear_records();
  cluster.create(config_map({"elsewhere", "m"}));
  cluster.create(config_map({"default", "m"}));
  cluster.settle();
  CHECK(take_reconciled(cluster) == "a ");
  cluster.remove<ConfigMap>("m");
  cluster.settle();
  CHECK(take_reconciled(cluster) == "a ");
}

TEST_CASE("a mapper sees the old object and the new, if a predicate lets the change pass",
          "[controller]") {
  fake::Cluster cluster;
  add_script(
      cluster, {.setup = [](WidgetSetup& setup) {
        setup.watches<ConfigMap>([](const ConfigMap& map) { return map.metadata.labels.at("for"); })
            .when(either(labels_changed, annotations_changed));
      }});
  cluster.create(config_map({"default", "m"}, {{"for", "a"}}));
  cluster.settle();
  const auto after = [&](const std::function<void(ConfigMap&)>& change) {
    cluster.clear_records();
    cluster.edit<ConfigMap>("m", change);
    cluster.settle();
    return take_reconciled(cluster);
  };
  CHECK(after([](ConfigMap& map) { map.data["k"] = "w"; }).empty());
  CHECK(after([](ConfigMap& map) { map.metadata.labels["for"] = "b"; }) == "a b ");
  CHECK(after([](ConfigMap& map) { map.metadata.annotations["n"] = "1"; }) == "b ");
}

TEST_CASE("views narrow by namespace, selector, metadata and transform", "[controller]") {
  Source<ConfigMap> chosen;
  Source<ConfigMap> trimmed;
  Source<PartialObjectMetadata> secrets;
  Index<ConfigMap> by_tier;
  std::vector<std::string> seen;
  fake::Cluster cluster;
  add_script(
      cluster,
      {.setup =
           [&](WidgetSetup& setup) {
             chosen = setup.reads<ConfigMap>({.namespaces = {"default", "db"}, .labels = "tier"});
             trimmed =
                 setup.reads<ConfigMap>({.fields = "metadata.name=plain",
                                         .transform = [](ConfigMap& map) { map.data.clear(); }});
             secrets = setup.reads<PartialObjectMetadata>({.resource = resource_of<Secret>()});
             by_tier =
                 chosen.index([](const ConfigMap& map) { return map.metadata.labels.at("tier"); });
           },
       .reconcile = [&](const Widget&, WidgetContext& context) -> Task<Result> {
         seen.push_back(names_in(co_await context.list<ConfigMap>()));
         seen.push_back(names_in(co_await context.list(chosen, {.all_namespaces = true})));
         seen.push_back(names_in(co_await context.list(by_tier, "back")));
         seen.push_back(names_in(co_await context.list(secrets)));
         seen.push_back(
             std::to_string((co_await context.get(trimmed, {"default", "plain"}))->data.size()));
         co_return Result::done();
       }});
  cluster.create(config_map({"default", "front"}, {{"tier", "front"}}));
  cluster.create(config_map({"db", "back"}, {{"tier", "back"}}));
  cluster.create(config_map({"other", "far"}, {{"tier", "back"}}));
  cluster.create(config_map({"default", "plain"}));
  cluster.create(Secret{.metadata = {.name = "tls"}});
  cluster.create(widget("a"));
  cluster.settle();
  CHECK(seen == std::vector<std::string>{"front plain ", "back front ", "back ", "tls ", "0"});
}

TEST_CASE("a kind that is not installed yet holds nobody up, and is followed once it is",
          "[controller]") {
  fake::Cluster cluster(quiet());
  add_script<ConfigMap>(cluster, {.setup = [](ObjectSetup<ConfigMap>& setup) {
                          setup.watches<Widget>(
                              [](const Widget& object) { return object.spec.config_map; },
                              {.optional = true});
                        }});
  cluster.create(config_map({"default", "m"}));
  cluster.settle();
  CHECK(take_reconciled(cluster) == "m ");
  cluster.create(widget("a", {.config_map = "m"}));
  cluster.advance(2min);
  CHECK(take_reconciled(cluster) == "m ");
}

TEST_CASE("a watch can be added at run time, once", "[controller]") {
  int declared = 0;
  fake::Cluster cluster;
  add_script(
      cluster,
      {.setup =
           [](WidgetSetup& setup) { setup.permits(resource_of<ConfigMap>(), {"list", "watch"}); },
       .reconcile = [&](const Widget&, WidgetContext& context) -> Task<Result> {
         co_await context.add_watches("maps", [&](Setup& setup) {
           ++declared;
           setup.watches<DynamicObject>([](const DynamicObject&) { return "a"; },
                                        {.resource = resource_of<ConfigMap>()});
         });
         context.status().ready = static_cast<int>((co_await context.list<DynamicObject>()).size());
         co_return Result::done();
       }});
  cluster.create(config_map({"default", "first"}));
  cluster.create(widget("a"));
  cluster.settle();
  cluster.create(config_map({"default", "second"}));
  cluster.settle();
  CHECK(cluster.get<Widget>("a").status.ready == 2);
  CHECK(declared == 1);
}

TEST_CASE("a second cluster is watched and written through its own client", "[controller]") {
  fake::Cluster cluster;
  auto remote = std::make_shared<fake::ApiServer>(cluster.loop());
  const auto remote_maps = Client(cluster.loop(), remote).resource<ConfigMap>("default");
  cluster.configure([remote](Manager& manager) {
    manager.add_cluster("edge",
                        [remote](const Loop&) { return std::shared_ptr<RoundTripper>(remote); });
  });
  add_script(
      cluster,
      {.setup =
           [](WidgetSetup& setup) {
             setup.watches<ConfigMap>([](const ConfigMap& map) { return map.metadata.name; },
                                      {.cluster = "edge"});
           },
       .reconcile = [](const Widget& object, WidgetContext& context) -> Task<Result> {
         co_await context.client("edge").resource<ConfigMap>().apply(config_map(key_of(object)));
         co_return Result::done();
       }});
  cluster.create(widget("a"));
  cluster.settle();
  CHECK(cluster.run(remote_maps.remove("a")).found);
  cluster.settle();
  CHECK(cluster.run(remote_maps.find("a")));
  CHECK(cluster.list<ConfigMap>().empty());
}

}  // namespace
}  // namespace kubeloop::test::views_test
