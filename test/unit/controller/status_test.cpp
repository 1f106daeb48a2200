#include <kubeloop/api/core/v1.hpp>

#include "controller/status_merge.hpp"
#include "support/catch.hpp"
#include "support/scripted_reconciler.hpp"

namespace kubeloop::test::status_test {
namespace {

using namespace std::chrono_literals;

TEST_CASE("changes merge with another writer's", "[controller]") {
  const auto [base, ours, theirs, merged] =
      GENERATE(table<const char*, const char*, const char*, const char*>({
          {"{a: 1, b: 1}", "{a: 2, b: 1}", "{a: 1, b: 3, c: 3}", "{a: 2, b: 3, c: 3}"},
          {"{a: 1, b: 1}", "{b: 1}", "{a: 1}", "{}"},
          {"{a: 1}", "{a: 2}", "{a: 3}", "{a: 2}"},
          {"{}", "{m: {x: 1}}", "{m: {z: 2}}", "{m: {x: 1, z: 2}}"},
          {"[{type: A, v: 1}, {type: B, v: 1}]", "[{type: A, v: 2}, {type: B, v: 1}]",
           "[{type: A, v: 1}, {type: B, v: 3}, {type: C}]",
           "[{type: A, v: 2}, {type: B, v: 3}, {type: C}]"},
          {"[{name: a, type: T}]", "[{name: a, type: T}, {name: b, type: T}]", "[]",
           "[{name: b, type: T}]"},
          {"[]", "[{name: a, type: T}]", "[{name: b, type: T}]",
           "[{name: a, type: T}, {name: b, type: T}]"},
          {"[{name: a, type: T}]", "[{name: a, type: T, v: 1}]", "[{name: a, type: U}]",
           "[{name: a, type: U, v: 1}]"},
          {"[{name: a, type: T}]", "[{name: b, type: T}]", "[{name: c, type: T}]",
           "[{name: b, type: T}]"},
          {"{l: [a], m: {a: 1}}", "{}", "{l: [a, b], m: {a: 1, b: 1}}", "{l: [b], m: {b: 1}}"},
          {"{l: [a], m: {a: 1}}", "{l: [a, b], m: {a: 1, b: 1}}", "{}", "{l: [b], m: {b: 1}}"},
          {"{l: [a, b], v: 1}", "{v: 1}", "{l: [a], v: 2}", "{v: 2}"},
          {"[]", "[{a: 1}, {a: 2}]", "[{a: 9}, {a: 1, d: 0}, {a: 2, d: 0}]",
           "[{a: 1, d: 0}, {a: 2, d: 0}, {a: 9}]"},
          {"[a, b]", "[b, c]", "[a, b, d]", "[b, c, d]"},
      }));
  CHECK(detail::merge_changes(parse_yaml(base), parse_yaml(ours), parse_yaml(theirs)) ==
        parse_yaml(merged));
}

TEST_CASE("a status write keeps what another writer changed meanwhile", "[controller]") {
  fake::Cluster cluster;
  add_script(cluster, {.reconcile = [](const Widget&, WidgetContext& context) -> Task<Result> {
               context.status().ready = 5;
               context.set_condition("Mine", true, "Fine");
               co_await sleep_for(10s);
               co_await context.flush_status();
               context.set_condition("Later", ConditionStatus::unknown, "Unsure");
               co_return Result::done();
             }});
  cluster.create(widget("a"));
  cluster.advance(1s);
  cluster.edit<Widget>("a", [&](Widget& object) {
    object.status.note = "theirs";
    set_condition(object.status.conditions, {.type = "Theirs", .status = "True", .reason = "Set"},
                  Time(cluster.now()));
  });
  cluster.settle();
  const WidgetStatus status = cluster.get<Widget>("a").status;
  CHECK((status.ready == 5 && status.note == "theirs" && status.observed_generation == 1));
  CHECK(status.conditions.size() == 3);
  CHECK(is_condition_true(status.conditions, "Theirs"));
  CHECK(find_condition(status.conditions, "Mine")->observed_generation == 1);
}

TEST_CASE("a status is written once, with no untouched zero, and not to a successor",
          "[controller]") {
  fake::Cluster cluster;
  add_script(cluster,
             {.reconcile = [](const Widget& object, WidgetContext& context) -> Task<Result> {
               context.status().note = object.spec.color;
               co_await sleep_for(10s);
               co_return Result::done();
             }});
  cluster.create(widget("a", {.color = "old"}));
  cluster.advance(1s);
  cluster.remove<Widget>("a");
  cluster.create(widget("a"));
  cluster.always("the old note never lands",
                 [&] { return cluster.get<Widget>("a").status.note.empty(); });
  cluster.settle();
  const auto stored =
      cluster.run(cluster.client().dynamic(resource_of<Widget>(), "default").get("a"));
  CHECK(*stored.find({"status"}) == parse_yaml("observedGeneration: 1"));
  cluster.clear_records();
  cluster.restart();
  cluster.settle();
  CHECK(take_writes(cluster).empty());
}

TEST_CASE("a failed status write is retried, and so is the reconcile that it belongs to",
          "[controller]") {
  fake::Cluster cluster(quiet());
  add_script(cluster, {.reconcile = [](const Widget&, WidgetContext& context) -> Task<Result> {
               context.status().note = "wrong spec";
               throw TerminalError("first");
               co_return Result::done();
             }});
  cluster.fail({.resource = "widgets/status"}, fake::Fault::server_error);
  cluster.create(widget("a"));
  cluster.settle();
  CHECK_THAT(cluster.reconciles().at(0).error.value_or(""),
             mentions("first; and then: cannot patch"));
  CHECK(cluster.get<Widget>("a").status.note == "wrong spec");
}

TEST_CASE("the status of a built-in kind is written only when declared", "[controller]") {
  using api::core::v1::Service;
  const bool declared = GENERATE(false, true);
  fake::Cluster cluster(quiet());
  add_script<Service>(
      cluster, {.setup =
                    [&](ObjectSetup<Service>& setup) {
                      if (declared) setup.writes_status();
                    },
                .reconcile = [](const Service&, ObjectContext<Service>& context) -> Task<Result> {
                  context.set_condition("Seen", true, "Yes");
                  co_return Result::done();
                }});
  cluster.create(Service{.metadata = {.name = "s"}, .spec = {.ports = {{.port = 80}}}});
  const std::string error = cluster.reconcile_once().value().error.value_or("none");
  CHECK_THAT(error, mentions(declared ? "none" : "Add setup.writes_status()"));
  CHECK(cluster.get<Service>("s").status.conditions.size() == (declared ? 1 : 0));
}

TEST_CASE("an item that the server has filled in is still the reconcile's own", "[controller]") {
  using api::core::v1::Service;
  using Addresses = std::vector<std::string>;
  const bool overtaken = GENERATE(false, true);
  const auto reconcile = [](const Service&, ObjectContext<Service>& context) -> Task<Result> {
    auto& ingress = context.status().load_balancer.ingress;
    ingress = {{.ip = "10.0.0.1"}, {.ip = "10.0.0.2"}};
    co_await context.flush_status();
    context.set_condition("Seen", true, "Yes");
    co_await context.flush_status();
    co_await sleep_for(10s);
    ingress.front().ip = "10.0.0.3";
    co_await context.flush_status();
    ingress.pop_back();
    co_await context.flush_status();
    co_await sleep_for(1h);
    co_return Result::done();
  };
  fake::Cluster cluster(quiet());
  add_script<Service>(cluster, {.setup = [](ObjectSetup<Service>& setup) { setup.writes_status(); },
                                .reconcile = reconcile});
  cluster.create(Service{.metadata = {.name = "s"},
                         .spec = {.ports = {{.port = 80}}, .type = "LoadBalancer"}});
  cluster.advance(1s);
  REQUIRE(cluster.get<Service>("s").status.load_balancer.ingress.at(0).ip_mode == "VIP");
  if (overtaken) {
    cluster.edit<Service>("s", [](Service& service) {
      service.status.load_balancer.ingress.push_back({.ip = "10.0.0.9"});
    });
  }
  cluster.advance(10s);
  Addresses stored;
  const auto service = cluster.get<Service>("s");
  for (const auto& item : service.status.load_balancer.ingress) stored.push_back(item.ip);
  CHECK(stored == (overtaken ? Addresses{"10.0.0.3", "10.0.0.9"} : Addresses{"10.0.0.3"}));
}

TEST_CASE("a dynamic reconciler has status, conditions and Events too", "[controller]") {
  fake::Cluster cluster;
  add_script<DynamicObject>(
      cluster, {.setup =
                    [](ObjectSetup<DynamicObject>& setup) {
                      setup.primary({.resource = resource_of<Widget>()}).when(generation_changed);
                      setup.keeps_ready_condition();
                      setup.records_events();
                    },
                .reconcile = [](const DynamicObject& object,
                                ObjectContext<DynamicObject>& context) -> Task<Result> {
                  context.status().as_object()["ready"] = *object.find({"spec", "size"});
                  context.record(EventType::normal, "Counted", "it has a size");
                  co_return Result::ready();
                }});
  cluster.create(widget("a", {.size = 7}));
  cluster.settle();
  CHECK(cluster.get<Widget>("a").status.ready == 7);
  CHECK(is_condition_true(cluster.get<Widget>("a").status.conditions, "Ready"));
  REQUIRE(cluster.events().size() == 1);
  CHECK((cluster.events()[0].kind == "Widget" && cluster.events()[0].reason == "Counted"));
}

}  // namespace
}  // namespace kubeloop::test::status_test
