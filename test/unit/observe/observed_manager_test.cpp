#include <kubeloop/api/core/v1.hpp>
#include <kubeloop/harness/cluster.hpp>

#include "support/catch.hpp"
#include "support/recorded_log.hpp"
#include "support/scripted_reconciler.hpp"

namespace kubeloop::observed_manager_test {
namespace {

using namespace std::chrono_literals;
using api::core::v1::ConfigMap;

/// Does what the ConfigMap's name says.
class Actor : public Reconciler<ConfigMap> {
  void setup(Setup& setup) override {
    setup.name("actor");
    setup.timeout(1s);
    setup.writes<ConfigMap>();
  }

  Task<Result> reconcile(const ConfigMap& map, Context& context) override {
    const std::string& act = map.metadata.name;
    if (act == "fail-twice" && context.retries() < 2) throw Error("not yet");
    if (act == "give-up") throw TerminalError("never");
    if (act == "dawdle-once" && context.retries() == 0) co_await sleep_for(1h);
    if (act == "come-back") co_return Result::after(1h);
    if ((act == "count" || act == "toggle") && ++rounds_ < 40) {
      const std::string value = std::to_string(act == "count" ? rounds_ : rounds_ % 2);
      const ConfigMap next{.metadata = {.name = act, .namespace_ = map.metadata.namespace_},
                           .data = {{"value", value}}};
      co_await context.apply(next);
    }
    co_return Result::done();
  }

  int rounds_ = 0;
};

struct Stage {
  test::RecordedLog log;
  Metrics metrics;
  fake::Cluster cluster{{.manager = {.log = log.logger()}}};

  explicit Stage(std::initializer_list<const char*> acts) {
    cluster.configure([this](Manager& manager) {
      manager.add<Actor>();
      metrics = manager.metrics();
    });
    for (const char* act : acts) cluster.create(ConfigMap{.metadata = {.name = act}});
    cluster.settle();
  }
};

TEST_CASE("each outcome is counted under controller-runtime's names", "[observe]") {
  const Stage stage({"fail-twice", "give-up", "dawdle-once", "come-back"});
  const std::string text = stage.metrics.text();
  for (const std::string line : {
           R"(controller_runtime_reconcile_total{controller="actor",result="success"} 2)",
           R"(controller_runtime_reconcile_total{controller="actor",result="error"} 4)",
           R"(controller_runtime_reconcile_total{controller="actor",result="requeue_after"} 1)",
           R"(controller_runtime_reconcile_errors_total{controller="actor"} 4)",
           R"(controller_runtime_terminal_reconcile_errors_total{controller="actor"} 1)",
           R"(controller_runtime_reconcile_timeouts_total{controller="actor"} 1)",
           R"(controller_runtime_reconcile_time_seconds_sum{controller="actor"} 1)",
           R"(controller_runtime_active_workers{controller="actor"} 0)",
           R"(workqueue_adds_total{controller="actor",name="actor"} 8)",
           R"(workqueue_retries_total{controller="actor",name="actor"} 3)",
           R"(workqueue_depth{controller="actor",name="actor",priority="0"} 0)",
           R"(kubeloop_cache_objects{cluster="",resource="configmaps"} 4)",
           R"(kubeloop_cache_synced{cluster="",resource="configmaps"} 1)",
       }) {
    CHECK_THAT(text, mentions(line + '\n'));
  }
}

TEST_CASE("a reconciler that toggles a field is warned of, and one that counts is not",
          "[observe]") {
  const Stage toggling({"toggle"});
  CHECK_THAT(toggling.log.text(LogLevel::warning),
             mentions("key=default/toggle object=ConfigMap default/toggle field=data.value\n"));
  const Stage counting({"count"});
  CHECK_THAT(counting.metrics.text(), mentions("hot_loops_total{controller=\"actor\"} 0\n"));
}

TEST_CASE("the debug endpoint's recent reconciles keep no old state of an object", "[observe]") {
  std::optional<std::weak_ptr<const CacheEntry>> replaced;
  const ObserveOptions observe{
      .metrics_address = "127.0.0.1:0", .metrics_secure = false, .debug_endpoint = true};
  fake::Cluster cluster({.manager = {.observe = observe}});
  const auto look_on = [&](const ConfigMap&, ObjectContext<ConfigMap>& context) -> Task<Result> {
    const Trigger& trigger = context.triggers().front();
    if (trigger.cause == Trigger::Cause::updated) replaced = trigger.detail_states.before;
    co_return Result::done();
  };
  test::add_script<ConfigMap>(cluster, {.reconcile = look_on});
  ConfigMap map = cluster.create(ConfigMap{.metadata = {.name = "settings"}});
  cluster.settle();
  map.data["mode"] = "fast";
  cluster.update(map);
  cluster.settle();
  CHECK(replaced.value().expired());
}

TEST_CASE("only secure metrics need the permission to review tokens", "[observe]") {
  const auto needed = [](const ObserveOptions& options) {
    std::string resources;
    for (const Permission& rule : Manager({.observe = options}).permissions()) {
      resources += rule.resource + ' ';
    }
    return resources;
  };
  CHECK(needed({}).empty());
  CHECK(needed({.metrics_address = "127.0.0.1:0", .metrics_secure = false}).empty());
  CHECK(needed({.metrics_address = "127.0.0.1:0"}) == "tokenreviews subjectaccessreviews ");
}

}  // namespace
}  // namespace kubeloop::observed_manager_test
