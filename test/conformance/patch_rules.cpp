// JSON, merge and strategic merge patches.
#include "conformance/server.hpp"

namespace kubeloop::conformance::patch_rules {
namespace {

constexpr const char* two_containers = R"(spec: {template: {spec: {containers: [
  {name: one, image: a, args: [p, q], env: [{name: A, value: a}]}, {name: two, image: b}]}}})";

Document containers_patch(const Document& list) {
  return Document().with("spec/template/spec/containers", list);
}
Document containers_of(const Document& workload) {
  return workload["spec/template/spec/containers"];
}

RULE("a merge patch sets what it names and removes what is null", "[patch]") {
  given("configmaps/a", "data: {kept: a, changed: a, removed: a}");
  CHECK(merge("configmaps/a", "data: {changed: b, removed: null, added: c}")["data"] ==
        "{kept: a, changed: b, added: c}");
}

RULE("a merge patch replaces a list whole", "[patch]") {
  given("deployments/a", two_containers);
  CHECK(containers_of(merge("deployments/a", containers_patch("[{name: two, image: c}]")))
            .each("name") == "[two]");
}

RULE("a patch that holds a resourceVersion is conditional", "[patch]") {
  const Document old = given("configmaps/a");
  const Document patch =
      Document("data: {k: v}").with("metadata/resourceVersion", old["metadata/resourceVersion"]);
  CHECK(merge("configmaps/a", patch).outcome() == "200");
  CHECK(merge("configmaps/a", patch).outcome() == "409 Conflict");
}

RULE("a patch that changes nothing keeps the resourceVersion", "[patch]") {
  const Document old = given("configmaps/a", "data: {k: v}");
  CHECK(merge("configmaps/a", "data: {k: v, absent: null}").version() == old.version());
}

RULE("a patch does not create", "[patch]") {
  CHECK(merge("configmaps/a", "data: {k: v}").outcome() == "404 NotFound");
}

RULE("a patch cannot rename", "[patch]") {
  given("configmaps/a");
  CHECK(merge("configmaps/a", "metadata: {name: b}").outcome() == "400 BadRequest");
}

RULE("a default returns when a patch removes its field", "[patch]") {
  given("deployments/a", "spec: {replicas: 3}");
  CHECK(merge("deployments/a", "spec: {replicas: null}")["spec/replicas"] == "1");
}

RULE("a patch that gives a field the wrong type is invalid", "[patch]") {
  given("deployments/a");
  CHECK(merge("deployments/a", "spec: {replicas: three}").invalid() == "patch");
}

RULE("a patch needs one of the patch media types", "[patch]") {
  given("configmaps/a");
  CHECK(send({HttpMethod::patch, "configmaps/a", "application/json", "{}"}).outcome() ==
        "415 UnsupportedMediaType");
}

RULE("a JSON patch adds, replaces, copies, moves and removes, in order", "[patch]") {
  given("configmaps/a", "data: {a: one, b: two}");
  CHECK(json_patch("configmaps/a", R"([
    {op: add, path: /data/c, value: three}, {op: replace, path: /data/a, value: four},
    {op: copy, from: /data/a, path: /data/d}, {op: move, from: /data/b, path: /data/e},
    {op: remove, path: /data/a}])")["data"] == "{c: three, d: four, e: two}");
}

RULE("a JSON patch inserts into a list by index, or at its end", "[patch]") {
  given("widgets/a", "spec: {steps: [b]}");
  CHECK(json_patch(
            "widgets/a",
            "[{op: add, path: /spec/steps/0, value: a}, {op: add, path: /spec/steps/-, value: c}]")
            ["spec/steps"] == "[a, b, c]");
}

RULE("a JSON patch writes a slash in a key as ~1", "[patch]") {
  given("configmaps/a", "metadata: {labels: {k: v}}");
  CHECK(json_patch("configmaps/a",
                   "[{op: add, path: /metadata/labels/a.io~1b, value: c}]")["metadata/labels"] ==
        "{k: v, a.io/b: c}");
}

RULE("a failed test undoes the whole JSON patch", "[patch]") {
  const Document old = given("configmaps/a", "data: {k: v}");
  CHECK(
      json_patch("configmaps/a",
                 "[{op: add, path: /data/new, value: v}, {op: test, path: /data/k, value: other}]")
          .outcome() == "422 Invalid");
  CHECK(get("configmaps/a") == old);
}

RULE("a JSON patch fails on a path that is not there", "[patch]") {
  given("configmaps/a");
  CHECK(json_patch("configmaps/a", "[{op: add, path: /data/k, value: v}]").outcome() ==
        "422 Invalid");
  CHECK(json_patch("configmaps/a", "[{op: remove, path: /data}]").outcome() == "422 Invalid");
}

RULE("a JSON patch must be a list", "[patch]") {
  given("configmaps/a");
  CHECK(json_patch("configmaps/a", "data: {k: v}").outcome() == "400 BadRequest");
}

RULE("a strategic patch merges list elements by their key, at every depth", "[patch]") {
  given("deployments/a", two_containers);
  const Document containers = containers_of(strategic(
      "deployments/a", containers_patch("[{name: one, image: c, env: [{name: B, value: b}]}]")));
  CHECK(containers.each("image") == "[c, b]");
  CHECK(containers["0/env"].size() == 2);
}

RULE("a strategic patch puts new elements before those that it does not name", "[patch]") {
  given("deployments/a", two_containers);
  CHECK(containers_of(strategic("deployments/a", containers_patch("[{name: new, image: c}]")))
            .each("name") == "[new, one, two]");
}

RULE("a strategic patch replaces a list that has no merge key", "[patch]") {
  given("deployments/a", two_containers);
  CHECK(containers_of(strategic("deployments/a",
                                containers_patch("[{name: one, args: [r]}]")))["0/args"] == "[r]");
}

RULE("a strategic patch deletes an element with $patch: delete", "[patch]") {
  given("deployments/a", two_containers);
  CHECK(containers_of(strategic("deployments/a", containers_patch("[{name: one, $patch: delete}]")))
            .each("name") == "[two]");
}

RULE("a strategic patch replaces a map or a list with $patch: replace", "[patch]") {
  given("configmaps/a", "data: {old: a}");
  CHECK(strategic("configmaps/a", "data: {$patch: replace, new: b}")["data"] == "{new: b}");
  given("deployments/a", two_containers);
  CHECK(containers_of(strategic("deployments/a",
                                containers_patch("[{$patch: replace}, {name: new, image: c}]")))
            .each("name") == "[new]");
}

RULE("a strategic patch merges finalizers as a set", "[patch]") {
  given("configmaps/a", "metadata: {finalizers: [a.io/one]}");
  CHECK(strategic("configmaps/a", "metadata: {finalizers: [a.io/two]}")["metadata/finalizers"] ==
        "[a.io/two, a.io/one]");
}

RULE("a strategic patch removes from a set with $deleteFromPrimitiveList", "[patch]") {
  given("configmaps/a", "metadata: {finalizers: [a.io/one, a.io/two]}");
  CHECK(strategic(
            "configmaps/a",
            "metadata: {$deleteFromPrimitiveList/finalizers: [a.io/one]}")["metadata/finalizers"] ==
        "[a.io/two]");
}

RULE("a strategic patch orders a list with $setElementOrder", "[patch]") {
  given("deployments/a", two_containers);
  CHECK(containers_of(strategic("deployments/a",
                                "spec: {template: {spec: {$setElementOrder/containers: [{name: "
                                "two}, {name: one}]}}}"))
            .each("name") == "[two, one]");
}

RULE("a strategic patch clears the rest of a union with $retainKeys", "[patch]") {
  given("deployments/a");
  CHECK(strategic("deployments/a",
                  "spec: {strategy: {$retainKeys: [type], type: Recreate}}")["spec/strategy"] ==
        "{type: Recreate}");
}

RULE("a strategic patch fails on an element without its merge key", "[patch]") {
  given("deployments/a");
  const Reply reply = strategic("deployments/a", containers_patch("[{image: c}]"));
  CHECK(reply.code == 500);
  CHECK_THAT(reply.message(), mentions("merge key"));
}

RULE("custom objects take no strategic patch", "[patch]") {
  given("widgets/a");
  CHECK(strategic("widgets/a", "spec: {note: a}").outcome() == "415 UnsupportedMediaType");
}

}  // namespace
}  // namespace kubeloop::conformance::patch_rules
