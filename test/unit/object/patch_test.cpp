#include <kubeloop/object/patch.hpp>

#include "object/json_diff.hpp"
#include "support/catch.hpp"
#include "support/random_json.hpp"

namespace kubeloop::patch_test {
namespace {

Json patched(std::string_view target, std::string_view operations) {
  return apply_json_patch(parse_json(target), parse_json("[" + std::string{operations} + "]"));
}

std::string difference(std::string_view before, std::string_view after) {
  return write_json(make_json_patch(parse_json(before), parse_json(after)));
}

test::RandomJson similar_values() { return {7, {"a", "~1", "/", "-", "0"}, 1}; }

TEST_CASE("a merge patch merges objects, removes nulls and replaces the rest", "[object][patch]") {
  const auto merged = [](std::string_view target, std::string_view patch) {
    return write_json(apply_merge_patch(parse_json(target), parse_json(patch)));
  };
  CHECK(merged(R"({"a":1,"b":{"c":2},"e":3})", R"({"a":null,"b":{"d":3}})") ==
        R"({"b":{"c":2,"d":3},"e":3})");
  CHECK(merged(R"({"a":[1,2]})", R"({"a":[null]})") == R"({"a":[null]})");
  CHECK(merged("[1]", R"({"a":{"b":null}})") == R"({"a":{}})");
  CHECK(merged(R"({"a":1})", "7") == "7");
}

TEST_CASE("a merge patch that is made holds only what changed", "[object][patch]") {
  const auto before = parse_json(R"({"same":{"n":1.0},"gone":1,"in":{"a":1,"b":2},"list":[1,2]})");
  const auto after = parse_json(R"({"same":{"n":1},"in":{"a":1,"b":3},"list":[1],"new":{}})");
  CHECK(make_merge_patch(before, after) ==
        parse_json(R"({"gone":null,"in":{"b":3},"list":[1],"new":{}})"));
}

TEST_CASE("a merge patch leads from one value to the other, and repeats harmlessly",
          "[object][patch]") {
  auto random = similar_values();
  for (int round = 0; round < 500; ++round) {
    const Json before = random.object(4);
    const Json after = apply_merge_patch(nullptr, random.object(4));
    const Json patch = make_merge_patch(before, after);
    CAPTURE(write_json(before), write_json(after));
    REQUIRE(apply_merge_patch(before, patch) == after);
    REQUIRE(apply_merge_patch(after, patch) == after);
    REQUIRE(make_merge_patch(before, before).as_object().empty());
  }
}

TEST_CASE("each JSON patch operation does what the standard says", "[object][patch]") {
  const std::string_view target = R"({"l":[1,2],"a/b":{"~":0}})";
  const std::vector<std::pair<std::string_view, std::string_view>> rows{
      {R"({"op":"add","path":"/l/0","value":null})", R"({"l":[null,1,2],"a/b":{"~":0}})"},
      {R"({"op":"add","path":"/l/2","value":3})", R"({"l":[1,2,3],"a/b":{"~":0}})"},
      {R"({"op":"add","path":"/l/-","value":3})", R"({"l":[1,2,3],"a/b":{"~":0}})"},
      {R"({"op":"add","path":"/l","value":3})", R"({"l":3,"a/b":{"~":0}})"},
      {R"({"op":"add","path":"","value":3})", "3"},
      {R"({"op":"remove","path":"/a~1b/~0"})", R"({"l":[1,2],"a/b":{}})"},
      {R"({"op":"replace","path":"/l/1","value":{}})", R"({"l":[1,{}],"a/b":{"~":0}})"},
      {R"({"op":"move","from":"/l/0","path":"/l/1"})", R"({"l":[2,1],"a/b":{"~":0}})"},
      {R"({"op":"move","from":"/l","path":""})", "[1,2]"},
      {R"({"op":"move","from":"/l","path":"/l"})", target},
      {R"({"op":"copy","from":"/l","path":"/l/0"})", R"({"l":[[1,2],1,2],"a/b":{"~":0}})"},
      {R"({"op":"test","path":"/l","value":[1.0,2]})", target},
  };
  for (const auto& row : rows) {
    CAPTURE(row.first);
    CHECK(patched(target, row.first) == parse_json(row.second));
  }
}

TEST_CASE("a malformed JSON patch is told from one that does not fit", "[object][patch]") {
  const std::string_view target = R"({"l":[1,2],"s":"hunter2"})";
  for (const char* operation :
       {"1", "{}", R"({"op":"add","path":"/a"})", R"({"op":"drop","path":"/l"})",
        R"({"op":"remove","path":"l"})", R"({"op":"remove","path":"/~2"})",
        R"({"op":"remove","path":1})", R"({"op":"copy","path":"/a"})"}) {
    CAPTURE(operation);
    CHECK_THROWS_AS(patched(target, operation), DecodeError);
  }
  for (const char* operation :
       {R"({"op":"add","path":"/a/b","value":1})", R"({"op":"add","path":"/l/3","value":1})",
        R"({"op":"add","path":"/s/a","value":1})", R"({"op":"remove","path":"/l/-"})",
        R"({"op":"remove","path":"/l/01"})", R"({"op":"remove","path":""})",
        R"({"op":"replace","path":"/a","value":1})",
        R"({"op":"move","from":"/l","path":"/l/0"})"}) {
    CAPTURE(operation);
    CHECK_THROWS_AS(patched(target, operation), InvalidArgument);
  }
  CHECK_THROWS_WITH(patched(target, R"({"op":"test","path":"/s","value":"hunter3"})"),
                    mentions(R"("/s" fails the test)") && !mentions("hunter"));
}

TEST_CASE("a small JSON patch cannot build a huge or bottomless value", "[object][patch]") {
  const auto repeated = [](std::string_view operations, std::size_t count) {
    std::string text{operations};
    while (--count > 0) text.append(",").append(operations);
    return text;
  };
  CHECK_THROWS_WITH(patched("[\"" + std::string(100'000, 'x') + "\"]",
                            repeated(R"({"op":"copy","from":"","path":"/-"})", 60)),
                    mentions("64 MiB"));
  CHECK_THROWS_WITH(patched("[[]]", repeated(R"({"op":"copy","from":"","path":"/1"},
                                                {"op":"remove","path":"/0"})",
                                             300)),
                    mentions("nest deeper"));
  CHECK_THROWS_WITH(patched("[[]]", repeated("{}", 10'001)), mentions("10000 operations"));
}

TEST_CASE("a JSON patch that is made touches only what changed", "[object][patch]") {
  CHECK(difference("[1,2,3]", "[1,9,2,3]") == R"([{"op":"add","path":"/1","value":9}])");
  CHECK(difference("[1,2,3]", "[2,3]") == R"([{"op":"remove","path":"/0"}])");
  CHECK(difference(R"({"a/~":{"b":1}})", R"({"a/~":{"b":null}})") ==
        R"([{"op":"replace","path":"/a~1~0/b","value":null}])");
  CHECK(difference("[1.0]", "[1]") == "[]");
  CHECK(difference("[9007199254740992.0]", "[9007199254740993]") != "[]");

  const Json many = JsonArray(max_json_patch_operations + 1, Json(1));
  CHECK(apply_json_patch(JsonArray{}, make_json_patch(JsonArray{}, many)) == many);
}

TEST_CASE("a JSON patch leads from any value to any other", "[object][patch]") {
  auto random = similar_values();
  for (int round = 0; round < 1000; ++round) {
    const Json before = random.value(4);
    const Json after = random.value(4);
    CAPTURE(write_json(before), write_json(after));
    REQUIRE(apply_json_patch(before, make_json_patch(before, after)) == after);
    REQUIRE(make_json_patch(before, before).as_array().empty());
    REQUIRE(detail::changed_paths(before, after).empty() == (before == after));
  }
}

TEST_CASE("changed paths name the deepest differences", "[object][patch]") {
  const auto before = parse_json(R"({"spec":{"containers":[{"image":"a"}],"x":1},"labels":{}})");
  const auto after =
      parse_json(R"({"spec":{"containers":[{"image":"b"},{}]},"labels":{"a.b":""}})");
  CHECK(detail::changed_paths(before, after) ==
        std::vector<std::string>{"spec.containers[0].image", "spec.containers[1]", "spec.x",
                                 R"(labels["a.b"])"});
}

}  // namespace
}  // namespace kubeloop::patch_test
