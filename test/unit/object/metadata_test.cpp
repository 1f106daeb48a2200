#include <kubeloop/object/conditions.hpp>
#include <kubeloop/object/finalizers.hpp>

#include "support/catch.hpp"

namespace kubeloop::metadata_test {
namespace {

Condition ready(std::string status, std::string message = "") {
  return {.type = "Ready",
          .status = std::move(status),
          .reason = "Checked",
          .message = std::move(message)};
}

Time at(std::int64_t seconds) { return Time::from_unix(seconds); }

TEST_CASE("a condition's time moves only with its status", "[object][conditions]") {
  std::vector<Condition> conditions;
  CHECK(set_condition(conditions, ready("False"), at(1)));
  CHECK_FALSE(set_condition(conditions, ready("False"), at(2)));
  CHECK(set_condition(conditions, ready("False", "still waiting"), at(3)));
  CHECK(conditions.at(0).message == "still waiting");
  CHECK(conditions[0].last_transition_time == at(1));

  CHECK(set_condition(conditions, ready("True"), at(4)));
  CHECK(conditions[0].last_transition_time == at(4));

  Condition dated = ready("Unknown");
  dated.last_transition_time = at(5);
  CHECK(set_condition(conditions, dated, at(6)));
  CHECK(conditions == std::vector{dated});
}

TEST_CASE("conditions are found, tested and removed by type", "[object][conditions]") {
  std::vector<Condition> conditions;
  set_condition(conditions, ready("True"), at(1));
  set_condition(conditions, {.type = "example.com/Synced", .status = "Unknown", .reason = "A"},
                at(1));
  CHECK(is_condition_true(conditions, "Ready"));
  CHECK_FALSE(is_condition_false(conditions, "Ready"));
  CHECK_FALSE(is_condition_true(conditions, "example.com/Synced"));
  CHECK_FALSE(is_condition_false(conditions, "Absent"));

  CHECK(remove_condition(conditions, conditions[0].type));
  CHECK_FALSE(remove_condition(conditions, "Ready"));
  CHECK(find_condition(conditions, "Ready") == nullptr);
  CHECK(find_condition(conditions, "example.com/Synced") == conditions.data());
}

TEST_CASE("a condition that a server would refuse is refused at once", "[object][conditions]") {
  std::vector<Condition> conditions;
  CHECK_THROWS_WITH(set_condition(conditions, ready("true"), at(1)), mentions("its status"));
  CHECK_THROWS_WITH(set_condition(conditions, {.status = "True", .reason = "A"}, at(1)),
                    mentions("its type"));
  for (const char* reason : {"", "Not ready", "1st", "Ends:", "a-b"}) {
    CHECK_THROWS_WITH(
        set_condition(conditions, {.type = "Ready", .status = "True", .reason = reason}, at(1)),
        mentions("its reason"));
  }
  CHECK(conditions.empty());
}

TEST_CASE("a condition's message is kept as a server can store it", "[object][conditions]") {
  std::vector<Condition> conditions;
  const auto message = "\xFF" + std::string(32'764, 'x') + "é";
  CHECK(set_condition(conditions, ready("False", message), at(1)));
  CHECK(conditions.at(0).message == "\uFFFD" + std::string(32'764, 'x'));
  CHECK_FALSE(set_condition(conditions, ready("False", message), at(2)));
}

TEST_CASE("a finalizer is added once, and removed without disturbing others",
          "[object][finalizers]") {
  ObjectMeta metadata{.finalizers = {"example.com/a", "example.com/b", "example.com/a"}};
  CHECK(add_finalizer(metadata, "example.com/c"));
  CHECK_FALSE(add_finalizer(metadata, "example.com/c"));
  CHECK(remove_finalizer(metadata, metadata.finalizers[0]));
  CHECK_FALSE(remove_finalizer(metadata, "example.com/a"));
  CHECK(has_finalizer(metadata, "example.com/b"));
  CHECK(metadata.finalizers == std::vector<std::string>{"example.com/b", "example.com/c"});
  CHECK_THROWS_AS(add_finalizer(metadata, "clean up"), InvalidArgument);
}

}  // namespace
}  // namespace kubeloop::metadata_test
