#include "observe/hot_loop.hpp"

#include "support/catch.hpp"

namespace kubeloop::hot_loop_test {
namespace {

using namespace std::chrono_literals;
using detail::FieldChange;
using detail::HotLoop;
using detail::HotLoopDetector;
using Changes = std::vector<FieldChange>;

FieldChange flips(const char* path, std::size_t round, const char* manager) {
  return {"Deployment web/blog", path, round % 2, (round + 1) % 2, false, {manager}};
}

FieldChange rises(const char* path, std::size_t round, const char* manager) {
  return {"Deployment web/blog", path, round, round + 1, false, {manager}};
}

FieldChange ticks(const char* path, std::size_t round, const char* manager) {
  return {"Deployment web/blog", path, round, round + 1, true, {manager}};
}

const char* by_turns(std::size_t round) { return round % 2 == 0 ? "site" : "scaler"; }

struct Story {
  const char* name;
  std::function<Changes(std::size_t round)> changes;
  /// "field other_manager", or empty for no report.
  std::string expected;
  Duration pause = 100ms;
  bool on_timer = false;
};

TEST_CASE("a hot loop is told from a busy object", "[observe]") {
  const std::vector<Story> stories{
      {"two managers fight", [](auto n) { return Changes{flips("spec.replicas", n, by_turns(n))}; },
       "spec.replicas scaler"},
      {"a fight has side effects",
       [](auto n) {
         return Changes{rises("revision", n, "deployer"), flips("a.status", n, "deployer"),
                        flips("spec.image", n, by_turns(n))};
       },
       "spec.image scaler"},
      {"a fight goes on beside a timer",
       [](auto n) { return Changes{flips("spec.replicas", n, by_turns(n))}; },
       "spec.replicas scaler", 1s, true},
      {"the controller flips a condition",
       [](auto n) { return Changes{ticks("since", n, "site"), flips("status", n, "site")}; },
       "status "},
      {"the controller goes round three values",
       [](std::size_t n) { return Changes{{"Site web/blog", "order", n % 3, (n + 1) % 3}}; },
       "order "},
      {"the controller stamps the time",
       [](auto n) { return Changes{ticks("checked", n, "site")}; }, "checked "},
      {"a timer stamps the time", [](auto n) { return Changes{ticks("checked", n, "site")}; }, "",
       1s, true},
      {"a timer toggles", [](auto n) { return Changes{flips("phase", n, "site")}; }, "", 1s, true},
      {"another's heartbeat is copied",
       [](auto n) { return Changes{ticks("renewTime", n, "kubelet"), ticks("seen", n, "site")}; },
       ""},
      {"the controller makes progress", [](auto n) { return Changes{rises("done", n, "site")}; },
       ""},
      {"a rollout wobbles as it advances",
       [](auto n) {
         Changes changes{flips("ready", n, "deployer"), flips("mirrored", n, "site")};
         if (n % 4 == 0) changes.push_back(rises("updated", n / 4, "deployer"));
         return changes;
       },
       ""},
      {"a field flips now and then",
       [](auto n) { return Changes{flips("spec.replicas", n, by_turns(n))}; }, "", 10s},
  };
  for (const Story& story : stories) {
    INFO(story.name);
    HotLoopDetector detector("site");
    std::string reported;
    for (std::size_t round = 0; round < 55; ++round) {
      if (story.on_timer) detector.requested({"web", "blog"});
      const auto found =
          detector.updated({"web", "blog"}, TimePoint() + story.pause * static_cast<int>(round),
                           [&] { return story.changes(round); });
      if (found) reported += found->field + ' ' + found->other_manager;
    }
    CHECK(reported == story.expected);
  }
}

TEST_CASE("a hot loop is reported once a minute, and costs few comparisons", "[observe]") {
  HotLoopDetector detector("site");
  int reports = 0;
  int comparisons = 0;
  for (int round = 0; round < 1800; ++round) {
    const auto changes = [&] {
      ++comparisons;
      return Changes{flips("phase", static_cast<std::size_t>(round), "site")};
    };
    if (detector.updated({"web", "blog"}, TimePoint() + 100ms * round, changes)) ++reports;
  }
  CHECK(reports == 3);
  CHECK(comparisons < 40);

  CHECK_FALSE(detector.updated({"web", "shop"}, TimePoint() + 1h, nullptr));
  CHECK(detector.remembered_keys() == 1);
}

TEST_CASE("a changed field comes with the managers that hold it", "[observe]") {
  const Json before = parse_json(R"({"metadata": {"resourceVersion": "1", "generation": 1},
    "spec": {"old": 1, "args": ["a"], "containers": [{"name": "web", "image": "a"},
                                                     {"name": "side", "image": "a"}]},
    "status": {"observedGeneration": 1, "at": "2025-01-01T00:00:00Z"}})");
  const Json after = parse_json(R"({"metadata": {"resourceVersion": "2", "generation": 2,
    "managedFields": [
      {"manager": "site", "fieldsV1": {"f:status": {"f:at": {}}, "f:spec": {"f:args": {},
         "f:containers": {"k:{\"name\":\"web\"}": {".": {}, "f:image": {}}}}}},
      {"manager": "injector", "fieldsV1": {"f:spec": {
         "f:containers": {"k:{\"name\":\"side\"}": {".": {}, "f:image": {}}}}}}]},
    "spec": {"args": ["b"], "containers": [{"name": "web", "image": "a"},
                                           {"name": "side", "image": "b"}]},
    "status": {"observedGeneration": 2, "at": "2025-01-01T00:00:01Z"}})");

  std::vector<std::string> found;
  for (const FieldChange& change : detail::field_changes("Pod web/blog", before, after)) {
    CHECK(change.before != change.after);
    found.push_back(change.path + (change.is_time ? " (time)" : ""));
    for (const std::string& manager : change.managers) found.back() += ' ' + manager;
  }
  CHECK(found == std::vector<std::string>{"spec.args[0] site", "spec.containers[1].image injector",
                                          "spec.old", "status.at (time) site"});
}

}  // namespace
}  // namespace kubeloop::hot_loop_test
