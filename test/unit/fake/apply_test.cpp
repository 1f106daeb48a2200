#include "lone_object.hpp"
#include "support/catch.hpp"

namespace kubeloop::fake_apply_test {
namespace {

using test::LoneObject;

LoneObject thing() {
  return LoneObject::custom(R"(
    type: object
    properties:
      size: {type: integer}
      note: {type: string}
      map: {type: object, additionalProperties: {type: string}}
      whole: {type: object, x-kubernetes-map-type: atomic, additionalProperties: {type: string}}
      list: {type: array, items: {type: string}}
      set: {type: array, x-kubernetes-list-type: set, items: {type: string}}
      free: {x-kubernetes-preserve-unknown-fields: true}
      ports:
        type: array
        x-kubernetes-list-type: map
        x-kubernetes-list-map-keys: [port, protocol]
        items:
          type: object
          required: [port]
          properties:
            port: {type: integer}
            protocol: {type: string, default: TCP}
            name: {type: string}
  )");
}

TEST_CASE("applies by several managers merge as the schema says", "[fake][apply]") {
  struct Row {
    const char* claim;
    /// Forced applies of a spec, by the managers a, b, a and b in turn.
    std::vector<const char*> specs;
    const char* result;
  };
  const std::vector<Row> rows{
      {"a dropped field goes", {"{size: 1, note: x}", "{size: 1}", "{size: 1}"}, "{size: 1}"},
      {"a shared field stays",
       {"{size: 1, note: x}", "{note: x}", "{size: 1}"},
       "{size: 1, note: x}"},
      {"maps merge by key", {"{map: {p: a}}", "{map: {q: b}}"}, "{map: {p: a, q: b}}"},
      {"atomic maps replace", {"{whole: {p: a}}", "{whole: {q: b}}"}, "{whole: {q: b}}"},
      {"plain lists replace", {"{list: [p]}", "{list: [q]}"}, "{list: [q]}"},
      {"sets unite", {"{set: [p, q]}", "{set: [r]}", "{set: [q]}"}, "{set: [q, r]}"},
      {"an applier orders its items",
       {"{set: [p, q]}", "{set: [r]}", "{set: [q, s, p]}"},
       "{set: [q, r, s, p]}"},
      {"an emptied map goes", {"{size: 1, map: {p: a}}", "{size: 1}", "{size: 1}"}, "{size: 1}"},
      {"a key has a default",
       {"{ports: [{port: 1}]}", "{ports: [{port: 1, protocol: TCP, name: x}]}"},
       "{ports: [{port: 1, protocol: TCP, name: x}]}"},
      {"unknown objects merge",
       {"{free: {p: {q: 1}}}", "{free: {p: {r: [2]}}}"},
       "{free: {p: {q: 1, r: [2]}}}"},
  };
  for (const Row& row : rows) {
    INFO(row.claim);
    LoneObject object = thing();
    bool is_first = false;
    for (const char* spec : row.specs) {
      is_first = !is_first;
      CHECK(object.apply(std::string("spec: ") + spec,
                         {.manager = is_first ? "a" : "b", .force = true}) == "");
    }
    CHECK(object.at("/spec") == parse_yaml(row.result));
  }
}

TEST_CASE("a conflict names every field and its owner, and force takes them", "[fake][apply]") {
  LoneObject object = thing();
  REQUIRE(object.apply("spec: {note: x, ports: [{port: 1, name: p}]}") == "");
  REQUIRE(object.write_yaml("spec: {size: 1}") == "");
  CHECK(object.apply("spec: {note: z}", {.manager = "b"}) ==
        R"(409 Apply failed with 1 conflict: conflict with "a": .spec.note)");

  const char* all = "spec: {note: z, size: 2, ports: [{port: 1, name: q}]}";
  CHECK(object.apply(all, {.manager = "b"}) ==
        R"(409 Apply failed with 3 conflicts: conflicts with "a":
- .spec.note
- .spec.ports[port=1,protocol="TCP"].name
conflicts with "editor" using example.com/v1:
- .spec.size)");
  CHECK(object.apply(all, {.manager = "b", .force = true}) == "");
  CHECK(object.owned_by("editor") == "");
  CHECK(object.owned_by("a") ==
        R"(.spec.ports[port=1,protocol="TCP"] .spec.ports[port=1,protocol="TCP"].port)");
}

TEST_CASE("a configuration that does not fit is refused", "[fake][apply]") {
  const std::vector<std::pair<const char*, const char*>> rows{
      {"spec: {colour: red}", ".spec.colour: field not declared in schema"},
      {"spec: {size: big}", ".spec.size: expected numeric (int or float), got string"},
      {"spec: {set: [p, p]}", R"(.spec.set: duplicate entries for key [="p"])"},
      {"spec: {ports: [3]}", "may not have non-map elements"},
      {"metadata: {managedFields: [{}]}", "400 metadata.managedFields must be nil"},
      {"kind: Other", "400 invalid object type: example.com/v1, Kind=Other"},
  };
  for (const auto& [yaml, refusal] : rows) CHECK_THAT(thing().apply(yaml), mentions(refusal));
}

TEST_CASE("an empty object in place of a map that one manager filled is invalid", "[fake][apply]") {
  LoneObject object = thing();
  REQUIRE(object.apply("spec: {map: {p: a}}") == "");
  CHECK_THAT(object.apply("spec: {map: {}}"), mentions(R"(must be of type object: "null")"));
}

TEST_CASE("applying the same again moves no timestamp", "[fake][apply]") {
  for (auto [object, yaml] :
       {std::pair(LoneObject("apps/v1", "Deployment"), test::small_workload),
        std::pair(LoneObject("v1", "Secret"), std::string_view("stringData: {p: q}"))}) {
    REQUIRE(object.apply(yaml) == "");
    const Json first = object.object();
    REQUIRE(object.apply(yaml) == "");
    CHECK(object.object() == first);
  }
}

TEST_CASE("status and spec are owned through their own resources", "[fake][apply]") {
  LoneObject object = thing();
  REQUIRE(object.apply("{spec: {size: 1}, status: {ready: 9}}") == "");
  CHECK(object.at("/status").is_null());
  REQUIRE(object.apply("{spec: {size: 2}, status: {ready: 1}}",
                       {.manager = "b", .subresource = "status"}) == "");
  CHECK(object.at("/spec/size") == 1);
  CHECK(object.at("/metadata/generation") == 1);
  CHECK(object.owned_by("a") == ".spec.size");
  CHECK(object.owned_by("b") == ".status.ready");
}

TEST_CASE("scaling takes the count from its owner", "[fake][apply]") {
  LoneObject object("apps/v1", "Deployment");
  REQUIRE(object.write_yaml(test::small_workload) == "");
  CHECK_THAT(object.scale(2, true, {.manager = "b"}),
             mentions(R"(conflict with "editor" using autoscaling/v1: .spec.replicas)"));
  CHECK_THAT(object.scale(-1, false, {.manager = "b"}), mentions("422 Scale.autoscaling"));
  REQUIRE(object.scale(0, false, {.manager = "b"}) == "");
  CHECK(object.owned_by("b") == ".spec.replicas");
  CHECK(object.at("/metadata/generation") == 2);
  CHECK(object.kind().scale_of(object.object()).at("status") ==
        parse_yaml("{replicas: 0, selector: app=web}"));
  CHECK_THAT(object.apply("spec: {replicas: 3}"), mentions(R"("b" with subresource "scale")"));
}

TEST_CASE("a count that nobody owns is scaled without a record", "[fake][apply]") {
  LoneObject object("apps/v1", "Deployment");
  REQUIRE(object.apply(test::small_workload) == "");
  CHECK_THAT(object.scale(2, true, {.manager = "b"}), mentions("before-first-apply"));
  REQUIRE(object.scale(2, false, {.manager = "b"}) == "");
  CHECK(object.owned_by("b") == "");
}

TEST_CASE("cleared managedFields stay so until the next apply", "[fake][apply]") {
  LoneObject object("v1", "ConfigMap");
  REQUIRE(object.apply("data: {p: a}") == "");
  REQUIRE(object.write_yaml("metadata: {managedFields: [{}]}") == "");
  REQUIRE(object.write_yaml("data: {q: b}") == "");
  CHECK(object.at("/metadata/managedFields").is_null());
  CHECK_THAT(object.apply("data: {p: c}"), mentions("before-first-apply"));
}

TEST_CASE("only ten updaters are listed by name", "[fake][apply]") {
  LoneObject object("v1", "ConfigMap");
  for (char letter = 'a'; letter <= 'k'; ++letter) {
    const std::string name(1, letter);
    REQUIRE(object.write_yaml("data: {" + name + ": x}", {.manager = name}) == "");
  }
  CHECK(object.at("/metadata/managedFields").as_array().size() == 10);
  CHECK(object.owned_by("ancient-changes") == ".data .data.a .data.b");
}

TEST_CASE("kubectl may take what it applied on the client side", "[fake][apply]") {
  LoneObject object("v1", "ConfigMap");
  REQUIRE(object.write_yaml(R"(
    metadata: {annotations: {kubectl.kubernetes.io/last-applied-configuration: '{"data":{"p":"a"}}'}}
    data: {p: a, q: b})") == "");
  CHECK_THAT(object.apply("data: {q: c}", {.manager = "kubectl"}), mentions("409"));
  CHECK(object.apply("data: {p: c}", {.manager = "kubectl"}) == "");
}

TEST_CASE("a strategic merge patch follows its directives", "[fake][apply]") {
  const Json pod = parse_yaml(R"(
    metadata: {finalizers: [a, b]}
    spec:
      containers: [{name: a, args: [p]}, {name: b}, {name: c}]
      volumes: [{name: v, emptyDir: {}}]
      nodeSelector: {p: q})");
  struct Row {
    const char* patch;
    const char* pointer;
    const char* result;
  };
  const std::vector<Row> rows{
      {"spec: {containers: [{name: a, args: [q], image: i}]}", "/spec/containers/0",
       "{name: a, args: [q], image: i}"},
      {"spec: {containers: [{name: d}]}", "/spec/containers/0", "{name: d}"},
      {"spec: {containers: [{name: a, $patch: delete}]}", "/spec/containers",
       "[{name: b}, {name: c}]"},
      {"spec: {containers: [{name: d}, {$patch: replace}]}", "/spec/containers", "[{name: d}]"},
      {"spec: {$setElementOrder/containers: [{name: c}, {name: a}]}", "/spec/containers",
       "[{name: b}, {name: c}, {name: a, args: [p]}]"},
      {"spec: {volumes: [{name: v, $retainKeys: [name, secret], secret: {}}]}", "/spec/volumes",
       "[{name: v, secret: {}}]"},
      {"spec: {$setElementOrder/containers: [{name: d}], containers: [{name: d}, {name: a, $patch: "
       "delete}]}",
       "/spec/containers", "[{name: b}, {name: c}, {name: d}]"},
      {"spec: {nodeSelector: {$patch: replace, r: s}}", "/spec/nodeSelector", "{r: s}"},
      {"spec: {nodeSelector: {p: null, r: s}}", "/spec/nodeSelector", "{r: s}"},
      {"metadata: {finalizers: [c, b]}", "/metadata/finalizers", "[c, a, b]"},
      {"metadata: {$deleteFromPrimitiveList/finalizers: [a]}", "/metadata/finalizers", "[b]"},
  };
  const LoneObject pods("v1", "Pod");
  for (const Row& row : rows) {
    INFO(row.patch);
    CHECK(pods.kind().strategic_merge(pod, parse_yaml(row.patch)).at_pointer(row.pointer) ==
          parse_yaml(row.result));
  }
  for (const char* patch : {"[]", "spec: {containers: [{image: i}]}", "spec: {containers: [3]}",
                            "spec: {$patch: other}", "spec: {$retainKeys: [], hostname: h}"}) {
    INFO(patch);
    CHECK_THROWS_AS(pods.kind().strategic_merge(pod, parse_yaml(patch)), fake::detail::Rejection);
  }
}

}  // namespace
}  // namespace kubeloop::fake_apply_test
