#include <kubeloop/object/resource.hpp>
#include <map>

#include "lone_object.hpp"
#include "support/catch.hpp"

namespace kubeloop::fake_kinds_test {
namespace {

using test::LoneObject;

/// A valid object of a built-in kind, stored.
LoneObject stored(std::string_view kind) {
  struct Sample {
    const char* api_version;
    std::string_view yaml;
  };
  const std::map<std::string_view, Sample> samples{
      {"ConfigMap", {"v1", "{data: {p: q}, immutable: true}"}},
      {"CronJob",
       {"batch/v1",
        "spec: {schedule: '@daily', jobTemplate: {spec: {template: {spec: "
        "{restartPolicy: Never, containers: [{name: a, image: i}]}}}}}"}},
      {"DaemonSet", {"apps/v1", test::small_workload}},
      {"Deployment", {"apps/v1", test::small_workload}},
      {"Job",
       {"batch/v1",
        "spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: i}]}}}"}},
      {"Namespace", {"v1", "{}"}},
      {"PersistentVolumeClaim",
       {"v1", "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}"}},
      {"Pod",
       {"v1", "{spec: {containers: [{name: a, image: 'host:5000/i'}]}, status: {phase: Running}}"}},
      {"Secret", {"v1", "stringData: {p: q}"}},
      {"Service", {"v1", "spec: {type: NodePort, ports: [{port: 80}]}"}},
      {"StatefulSet", {"apps/v1", test::small_workload}},
  };
  LoneObject object(samples.at(kind).api_version, kind);
  REQUIRE(object.write_yaml(samples.at(kind).yaml) == "");
  return object;
}

struct Row {
  const char* kind;
  const char* input;
  const char* expected;
};

TEST_CASE("a new object gets its defaults and its first status", "[fake][kinds]") {
  const std::vector<Row> rows{
      {"CronJob", "/spec/concurrencyPolicy", "Allow"},
      {"DaemonSet", "/spec/updateStrategy/rollingUpdate", "{maxUnavailable: 1, maxSurge: 0}"},
      {"Deployment", "/spec/replicas", "1"},
      {"Deployment", "/spec/template/spec/containers/0/imagePullPolicy", "IfNotPresent"},
      {"Job", "/spec/selector/matchLabels", "{batch.kubernetes.io/controller-uid: u1}"},
      {"Job", "/metadata/labels/job-name", "one"},
      {"Namespace", "/spec/finalizers", "[kubernetes]"},
      {"PersistentVolumeClaim", "/status/phase", "Pending"},
      {"Pod", "/spec/containers/0/imagePullPolicy", "Always"},
      {"Pod", "/status", "{phase: Pending, qosClass: BestEffort}"},
      {"Secret", "/data", "{p: cQ==}"},
      {"Service", "/spec/ports", "[{port: 80, targetPort: 80, protocol: TCP, nodePort: 30086}]"},
      {"Service", "/spec/clusterIPs", "[10.96.1.1]"},
      {"StatefulSet", "/spec/updateStrategy/rollingUpdate", "{partition: 0}"},
  };
  for (const Row& row : rows) {
    INFO(row.kind << row.input);
    CHECK(stored(row.kind).at(row.input) == parse_yaml(row.expected));
  }
}

TEST_CASE("a change that a kind forbids is refused", "[fake][kinds]") {
  const std::vector<Row> rows{
      {"ConfigMap", "data: {p: r}", "data: Forbidden: field is immutable"},
      {"CronJob", "spec: {schedule: '* *'}", "expected exactly 5 fields"},
      {"Deployment", "spec: {replicas: -1}", "spec.replicas: Invalid value: -1"},
      {"Deployment", "spec: {selector: {matchLabels: {app: db}}}", "field is immutable"},
      {"Deployment", "spec: {template: {metadata: null}}", "does not match template"},
      {"Deployment", "spec: {strategy: {type: Recreate}}", "rollingUpdate: Forbidden"},
      {"Deployment", "spec: {template: {spec: {containers: [{name: a}]}}}", "[0].image: Required"},
      {"Job", "spec: {template: {spec: {hostname: h}}}", "spec.template: Invalid value"},
      {"PersistentVolumeClaim", "spec: {resources: {requests: {storage: 2Gi}}}",
       "spec is immutable"},
      {"Pod", "spec: {hostname: h}", "pod updates may not change fields"},
      {"Secret", "type: other", "type: Invalid value"},
      {"Secret", "stringData: {a b: c}", "data[a b]: Invalid value"},
      {"Service", "spec: {clusterIP: 10.96.0.9}", "may not change once set"},
      {"Service", "spec: {ports: [{port: 1, nodePort: 80}]}", "not in the valid range"},
      {"Service", "spec: {ports: [{port: 1}, {port: 2}]}", "ports[0].name: Required"},
      {"StatefulSet", "spec: {serviceName: other}", "spec: Forbidden"},
  };
  for (const Row& row : rows) {
    INFO(row.kind);
    CHECK_THAT(stored(row.kind).write_yaml(row.input), mentions(row.expected));
  }
}

TEST_CASE("the generation counts what each kind says", "[fake][kinds]") {
  const std::vector<Row> rows{
      {"Deployment", "spec: {replicas: 2}", "2"},
      {"Deployment", "metadata: {annotations: {a: b}}", "2"},
      {"Deployment", "metadata: {labels: {a: b}, generation: 9}", "1"},
      {"Deployment", "status: {replicas: 2}", "1"},
      {"StatefulSet", "metadata: {annotations: {a: b}}", "1"},
      {"Pod", "spec: {containers: [{name: a, image: j}]}", "2"},
      {"Service", "spec: {selector: {a: b}}", "null"},
  };
  for (const Row& row : rows) {
    INFO(row.kind << ' ' << row.input);
    LoneObject object = stored(row.kind);
    CHECK(object.write_yaml(row.input) == "");
    CHECK(object.at("/metadata/generation") == parse_yaml(row.expected));
  }
}

TEST_CASE("a Service holds its address and ports until it has no use for them", "[fake][kinds]") {
  LoneObject first = stored("Service");
  const Json spec = first.at("/spec");
  REQUIRE(first.write_yaml("spec: {clusterIP: null, clusterIPs: null, ports: [{port: 80}]}") == "");
  CHECK(first.at("/spec") == spec);

  LoneObject second("v1", "Service");
  second.allocator = first.allocator;
  const char* port = "spec: {type: NodePort, ports: [{port: 80, nodePort: 30086}]}";
  CHECK_THAT(second.write_yaml(port), mentions("port is already allocated"));
  CHECK_THAT(second.write_yaml("spec: {clusterIP: 10.96.1.1}"),
             mentions("IP is already allocated"));

  REQUIRE(first.write_yaml("spec: {type: ClusterIP}") == "");
  second.allocator = first.allocator;
  CHECK(second.write_yaml(port) == "");
  CHECK(second.at("/spec/clusterIP") == "10.96.1.2");
}

TEST_CASE("no refusal of a Secret shows its data", "[fake][kinds]") {
  for (const char* yaml : {"data: {p: 'hunter2!'}", "data: {p: [hunter2]}", "data: hunter2",
                           "{type: kubernetes.io/dockercfg, stringData: {.dockercfg: hunter2}}"}) {
    for (const std::string& refusal :
         {LoneObject("v1", "Secret").write_yaml(yaml), LoneObject("v1", "Secret").apply(yaml)}) {
      CHECK(!refusal.empty());
      CHECK_THAT(refusal, !mentions("hunter2") && !mentions("aHVudGVy"));
    }
  }
}

TEST_CASE("field selectors read the fields that a kind offers", "[fake][kinds]") {
  const std::vector<Row> rows{{"Pod", "status.phase", "Pending"},
                              {"Pod", "spec.nodeName", ""},
                              {"Pod", "spec.hostNetwork", "false"},
                              {"Job", "status.successful", "0"},
                              {"ConfigMap", "metadata.name", "one"}};
  for (const Row& row : rows) {
    const LoneObject object = stored(row.kind);
    CHECK(object.kind().selects_by(row.input));
    CHECK(object.kind().field_value(object.object(), row.input) == row.expected);
  }
  CHECK(!stored("Pod").kind().selects_by("spec.hostname"));
  CHECK(LoneObject::custom("type: string", "selectableFields: [{jsonPath: .spec}]")
            .kind()
            .selects_by("spec"));
}

TEST_CASE("a table has one cell for each column", "[fake][kinds]") {
  const std::vector<Row> rows{
      {"Deployment", "90", "[one, 0/1, 0, 0, 90s]"},
      {"Pod", "330", "[one, 0/1, Pending, '0', 5m30s]"},
      {"Secret", "86400", "[one, Opaque, 1, 24h]"},
      {"Service", "273600", "[one, NodePort, 10.96.1.1, <none>, '80:30086/TCP', 3d4h]"}};
  for (const Row& row : rows) {
    LoneObject object = stored(row.kind);
    REQUIRE(object.write_yaml("metadata: {creationTimestamp: '1970-01-01T00:00:00Z'}") == "");
    const JsonArray cells =
        object.kind().table_cells(object.object(), Time::from_unix(std::stoi(row.input)));
    CHECK(Json(cells) == parse_yaml(row.expected));
    CHECK(cells.size() == object.kind().table_columns().size());
  }
  const LoneObject custom =
      LoneObject::custom("type: string",
                         "additionalPrinterColumns: [{name: A, type: string, jsonPath: .spec}, "
                         "{name: B, type: integer, jsonPath: .spec}]");
  CHECK(Json(custom.kind().table_cells(parse_yaml("{metadata: {name: one}, spec: s}"), {})) ==
        parse_yaml("[one, s, null]"));
}

TEST_CASE("for every built-in kind, an apply and a create are judged alike", "[fake][kinds]") {
  for (const detail::TypeTable* table : detail::built_in_kinds()) {
    if (table->kind->plural.empty()) continue;
    INFO(table->name);
    const ApiResource resource = detail::resource_of(*table);
    CHECK(LoneObject(resource.api_version(), resource.kind).apply("{}") ==
          LoneObject(resource.api_version(), resource.kind).write_yaml("{}"));
  }
}

}  // namespace
}  // namespace kubeloop::fake_kinds_test
