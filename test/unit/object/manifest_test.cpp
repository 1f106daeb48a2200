#include <kubeloop/object/manifest.hpp>

#include "support/catch.hpp"
#include "support/temporary_directory.hpp"

namespace kubeloop::manifest_test {
namespace {

std::vector<std::string> summary(std::string_view text) {
  std::vector<std::string> lines;
  for (const auto& object : parse_manifest(text)) {
    lines.push_back(object.api_version + ' ' + object.kind + ' ' + object.metadata.name);
  }
  return lines;
}

TEST_CASE("a manifest gives every object in order, with lists flattened", "[object][manifest]") {
  CHECK(summary(R"(---
# Source: chart/templates/empty.yaml
---
{apiVersion: v1, kind: Secret, metadata: {name: a}}
---
apiVersion: v1
kind: List
items:
- {apiVersion: v1, kind: Service, metadata: {name: b}}
- {apiVersion: apps/v1, kind: DeploymentList, items: [{metadata: {name: c}}]}
- {apiVersion: v1, kind: PodList, items: null}
---
- {apiVersion: v1, kind: Pod, metadata: {name: d}}
---
)") == std::vector<std::string>{"v1 Secret a", "v1 Service b", "apps/v1 Deployment c", "v1 Pod d"});
  CHECK(parse_manifest("# nothing yet\n").empty());
}

TEST_CASE("a custom kind whose name ends in List is an object", "[object][manifest]") {
  CHECK(summary("{apiVersion: example.com/v1, kind: AllowList, metadata: {name: a}, items: [1]}") ==
        std::vector<std::string>{"example.com/v1 AllowList a"});
}

TEST_CASE("a manifest's errors say where and why", "[object][manifest]") {
  const std::string first = "apiVersion: v1\nkind: Secret\n";
  const std::vector<std::pair<std::string, std::string>> rows{
      {"---\nhunter2", "line 4: expected an object"},
      {"---\napiVersion: v1", "line 4: the object has no kind"},
      {"---\n{kind: 'Pod ', apiVersion: v1}", "not a single word"},
      {"---\n{kind: Pod, apiVersion: 1}", "line 4: apiVersion is not a string"},
      {"---\n{apiVersion: v1, kind: List, items: [{kind: Pod}]}",
       "line 4, items[0]: the object has no apiVersion"},
      {"---\n{apiVersion: v1, kind: List, items: {}}", "items is not a list"},
      {"---\n{apiVersion: v1, kind: List, itmes: []}", R"(no field "itmes")"},
      {"---\n{apiVersion: v1, kind: list, items: []}", "write the kind as List"},
      {"metadata: {labels: {version: 1.10}}", "metadata.labels.version: expected a string"},
      {"apiVersion: v1\nkind: Pod\n", "line 4 is repeated"},
  };
  for (const auto& row : rows) {
    CHECK_THROWS_WITH(parse_manifest(first + row.first),
                      mentions(row.second) && !mentions("hunter"));
  }
}

TEST_CASE("a manifest's file is named in its errors", "[object][manifest]") {
  test::TemporaryDirectory folder;
  CHECK(read_manifest(folder.write("good.yaml", "apiVersion: v1\r\nkind: Pod")).at(0).kind ==
        "Pod");
  CHECK_THROWS_WITH(read_manifest(folder.write("bad.yaml", "a: [")),
                    mentions("bad.yaml") && mentions("line 1"));
  CHECK_THROWS_WITH(read_manifest(folder / "absent.yaml"), mentions("absent.yaml"));
}

}  // namespace
}  // namespace kubeloop::manifest_test
