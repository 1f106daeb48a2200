// Server-side apply and managedFields.
#include "conformance/server.hpp"

namespace kubeloop::conformance::apply_rules {
namespace {

RULE("apply creates with 201 and changes with 200", "[apply]") {
  CHECK(apply("configmaps/a", "ann", "data: {k: one}").outcome() == "201");
  const Reply second = apply("configmaps/a", "ann", "data: {k: two}");
  CHECK(second.outcome() == "200");
  CHECK(second["data/k"] == "two");
}

RULE("apply needs a field manager", "[apply]") {
  CHECK(apply("configmaps/a", "", "data: {k: v}").invalid() == "fieldManager");
}

RULE("apply needs the object's type", "[apply]") {
  CHECK(apply("configmaps/a", "ann", "{apiVersion: null, kind: null}").outcome() ==
        "400 BadRequest");
}

RULE("apply takes YAML", "[apply]") {
  CHECK(
      send({HttpMethod::patch, "configmaps/a?fieldManager=ann", "application/apply-patch+yaml",
            "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\ndata:\n  k: v\n"})["data/k"] ==
      "v");
}

RULE("apply records its manager and exactly the fields that it sent", "[apply]") {
  const Document entry =
      apply("configmaps/a", "ann",
            "{metadata: {labels: {k: v}}, data: {k: v}}")["metadata/managedFields/0"];
  CHECK(entry.has("time"));
  CHECK(entry.with("time: null") ==
        R"({manager: ann, operation: Apply, apiVersion: v1, fieldsType: FieldsV1,
    fieldsV1: {"f:data": {"f:k": {}}, "f:metadata": {"f:labels": {"f:k": {}}}}})");
}

RULE("an applier owns no defaults", "[apply]") {
  const Reply made = apply("deployments/a", "ann", sample("deployments"));
  CHECK(made["spec/replicas"] == "1");
  CHECK(made.managers() == "ann:Apply");
  CHECK_FALSE(made.fields_of("ann").has("f:spec/f:replicas"));
}

RULE("a create is recorded as an Update, by the user agent's product", "[apply]") {
  const Document made = given("configmaps/a", "data: {k: v}");
  CHECK(made.managers() == "conformance:Update");
  CHECK(made.fields_of("conformance") == R"({"f:data": {".": {}, "f:k": {}}})");
}

RULE("a creator owns the defaults too", "[apply]") {
  CHECK(given("deployments/a?fieldManager=bob").fields_of("bob").has("f:spec/f:replicas"));
}

RULE("the same apply again changes nothing", "[apply]") {
  const Reply first = apply("deployments/a", "ann", sample("deployments"));
  CHECK(apply("deployments/a", "ann", sample("deployments")).json() == first.json());
}

RULE("a field that its only applier leaves out is removed", "[apply]") {
  apply("configmaps/a", "ann", "data: {one: a, two: b}");
  CHECK(apply("configmaps/a", "ann", "data: {one: a}")["data"] == "{one: a}");
}

RULE("a removed field goes back to its default", "[apply]") {
  apply("deployments/a", "ann", sample("deployments").with("spec: {replicas: 3}"));
  CHECK(apply("deployments/a", "ann", sample("deployments"))["spec/replicas"] == "1");
}

RULE("appliers of different fields do not disturb each other", "[apply]") {
  apply("configmaps/a", "ann", "data: {one: a}");
  const Reply both = apply("configmaps/a", "bob", "data: {two: b}");
  CHECK(both["data"] == "{one: a, two: b}");
  CHECK(both.managers() == "ann:Apply bob:Apply");
}

RULE("changing another applier's field is a conflict that names both", "[apply]") {
  apply("configmaps/a", "ann", "data: {k: one}");
  const Reply reply = apply("configmaps/a", "bob", "data: {k: two, other: v}");
  CHECK(reply.outcome() == "409 Conflict");
  CHECK(reply.message() == R"(Apply failed with 1 conflict: conflict with "ann": .data.k)");
  CHECK(reply["details/causes"] ==
        R"([{reason: FieldManagerConflict, message: 'conflict with "ann"', field: .data.k}])");
  CHECK(get("configmaps/a")["data"] == "{k: one}");
}

RULE("apply also conflicts with what an update wrote, even under its own name", "[apply]") {
  given("configmaps/a?fieldManager=ann", "data: {k: one}");
  const Reply reply = apply("configmaps/a", "ann", "data: {k: two}");
  CHECK(reply.outcome() == "409 Conflict");
  CHECK_THAT(reply.message(), mentions(R"(conflict with "ann" using v1)"));
}

RULE("force takes a field from its owner", "[apply]") {
  apply("configmaps/a", "ann", "data: {k: one, kept: v}");
  const Reply forced = apply("configmaps/a?force=true", "bob", "data: {k: two}");
  CHECK(forced["data/k"] == "two");
  CHECK(forced.fields_of("ann") == R"({"f:data": {"f:kept": {}}})");
}

RULE("force is only for apply", "[apply]") {
  given("configmaps/a");
  CHECK(merge("configmaps/a?force=true", "data: {k: v}").invalid() == "force");
}

RULE("appliers of the same value share the field, and neither may change it alone", "[apply]") {
  apply("configmaps/a", "ann", "data: {k: v}");
  const Reply shared = apply("configmaps/a", "bob", "data: {k: v}");
  CHECK(shared.fields_of("ann").has("f:data/f:k"));
  CHECK(shared.fields_of("bob").has("f:data/f:k"));
  CHECK(apply("configmaps/a", "ann", "data: {k: other}").outcome() == "409 Conflict");
}

RULE("a shared field stays until its last owner lets go", "[apply]") {
  apply("configmaps/a", "ann", "data: {k: v}");
  apply("configmaps/a", "bob", "data: {k: v}");
  CHECK(apply("configmaps/a", "ann", "{}")["data/k"] == "v");
  CHECK(apply("configmaps/a", "bob", "data: {other: v}")["data"] == "{other: v}");
}

RULE("a manager with no fields left has no entry", "[apply]") {
  apply("configmaps/a", "ann", "data: {k: one}");
  CHECK(apply("configmaps/a?force=true", "bob", "data: {k: two}").managers() == "bob:Apply");
}

RULE("an update takes the fields that it changes, and never conflicts", "[apply]") {
  apply("configmaps/a", "ann", "data: {changed: a, same: a}");
  const Reply reply = merge("configmaps/a?fieldManager=bob", "data: {changed: b, same: a}");
  CHECK(reply.fields_of("ann") == R"({"f:data": {"f:same": {}}})");
  CHECK(reply.fields_of("bob") == R"({"f:data": {"f:changed": {}}})");
}

RULE("a field that an update removes has no owner", "[apply]") {
  apply("configmaps/a", "ann", "data: {one: a, two: b}");
  const Reply reply = merge("configmaps/a?fieldManager=bob", "data: {two: null}");
  CHECK(reply.managers() == "ann:Apply");
  CHECK(reply.fields_of("ann") == R"({"f:data": {"f:one": {}}})");
}

RULE("elements of a keyed list are owned one by one", "[apply]") {
  apply("widgets/a", "ann", "spec: {parts: [{name: one, size: 1}]}");
  const Reply both = apply("widgets/a", "bob", "spec: {parts: [{name: two}]}");
  CHECK(both["spec/parts"] == "[{name: one, size: 1}, {name: two}]");
  CHECK(both.fields_of("bob")["f:spec/f:parts"] ==
        R"({'k:{"name":"two"}': {".": {}, "f:name": {}}})");
}

RULE("an element that its applier leaves out is removed, and others' stay", "[apply]") {
  const auto with_containers = [](const Document& list) {
    return Document().with("spec/template/spec/containers", list);
  };
  apply("deployments/a", "ann", sample("deployments"));
  apply("deployments/a", "bob",
        with_containers("[{name: proxy, image: p}, {name: logs, image: l}]"));
  const Reply reply = apply("deployments/a", "bob", with_containers("[{name: logs, image: l}]"));
  CHECK(reply["spec/template/spec/containers"].each("name") == "[main, logs]");
}

RULE("a conflict inside a list element names the element's key", "[apply]") {
  apply("widgets/a", "ann", "spec: {parts: [{name: one, size: 1}]}");
  CHECK(apply("widgets/a", "bob", "spec: {parts: [{name: one, size: 2}]}")["details/causes/0/field"]
            .text() == R"(.spec.parts[name="one"].size)");
}

RULE("a list key that is left out takes its default", "[apply]") {
  CHECK(apply("services/a", "ann", sample("services"))
            .fields_of("ann")
            .has(R"(f:spec/f:ports/k:{"port":80,"protocol":"TCP"})"));
}

RULE("apply reorders the elements that it names", "[apply]") {
  apply("widgets/a", "ann", "spec: {parts: [{name: one}, {name: two}]}");
  CHECK(apply("widgets/a", "ann", "spec: {parts: [{name: two}, {name: one}]}")["spec/parts"].each(
            "name") == "[two, one]");
}

RULE("apply refuses two elements with one key", "[apply]") {
  const Reply reply = apply("widgets/a", "ann", "spec: {parts: [{name: one}, {name: one}]}");
  CHECK(reply.code == 500);
  CHECK_THAT(reply.message(), mentions("duplicate entries"));
}

RULE("members of a set are owned one by one", "[apply]") {
  apply("configmaps/a", "ann", "metadata: {finalizers: [a.io/ann]}");
  const Reply both = apply("configmaps/a", "bob", "metadata: {finalizers: [a.io/bob]}");
  CHECK(both["metadata/finalizers"] == "[a.io/ann, a.io/bob]");
  CHECK(both.fields_of("bob")["f:metadata/f:finalizers"] == R"({'v:"a.io/bob"': {}})");
  CHECK(apply("configmaps/a", "ann", "{}")["metadata/finalizers"] == "[a.io/bob]");
}

RULE("a plain list is owned whole", "[apply]") {
  apply("widgets/a", "ann", "spec: {steps: [a]}");
  CHECK(apply("widgets/a", "bob", "spec: {steps: [a, b]}")["details/causes/0/field"] ==
        ".spec.steps");
  CHECK(apply("widgets/a?force=true", "bob", "spec: {steps: [b]}")["spec/steps"] == "[b]");
}

RULE("an atomic map is owned whole", "[apply]") {
  apply("widgets/a", "ann", "spec: {whole: {one: a}}");
  CHECK(apply("widgets/a", "bob", "spec: {whole: {two: b}}")["details/causes/0/field"] ==
        ".spec.whole");
}

RULE("an owner reference is keyed by its UID and owned whole", "[apply]") {
  const Document owner = given("configmaps/owner");
  CHECK(apply("configmaps/a", "ann", owned_by({owner}))
            .fields_of("ann")["f:metadata/f:ownerReferences"] ==
        R"({'k:{"uid":")" + owner.uid().text() + R"("}': {}})");
}

RULE("where there is no schema, maps merge and lists do not", "[apply]") {
  apply("gadgets/$ns", "ann", "spec: {map: {one: 1}, list: [{name: a}]}");
  CHECK(apply("gadgets/$ns", "bob", "spec: {map: {two: 2}}")["spec/map"] == "{one: 1, two: 2}");
  CHECK(apply("gadgets/$ns", "bob", "spec: {list: [{name: b}]}").outcome() == "409 Conflict");
}

RULE("an apply to the status has an entry of its own, with only the status", "[apply]") {
  apply("widgets/a", "ann", "spec: {note: kept}");
  const Reply reply =
      apply("widgets/a/status", "ann", "{spec: {replicas: 1}, status: {phase: Done}}");
  CHECK(reply["spec"] == "{note: kept}");
  CHECK(reply.managers() == "ann:Apply ann:Apply:status");
  CHECK(reply["metadata/managedFields"].find("subresource", "status")["fieldsV1"] ==
        R"({"f:status": {"f:phase": {}}})");
}

RULE("an apply to the object neither sets nor owns the status", "[apply]") {
  const Reply reply = apply("widgets/a", "ann", "{spec: {note: a}, status: {phase: Done}}");
  CHECK_FALSE(reply.has("status"));
  CHECK(reply.fields_of("ann") == R"({"f:spec": {"f:note": {}}})");
}

RULE("an apply to the status does not create", "[apply]") {
  CHECK(apply("widgets/a/status", "ann", "status: {phase: Done}").outcome() == "404 NotFound");
}

RULE("scaling takes the replicas from their applier", "[apply]") {
  const Document wanted = sample("deployments").with("spec: {replicas: 2}");
  apply("deployments/a", "ann", wanted);
  merge("deployments/a/scale?fieldManager=scaler", "spec: {replicas: 5}");
  CHECK(get("deployments/a").managers() == "ann:Apply scaler:Update:scale");
  CHECK(apply("deployments/a", "ann", wanted).outcome() == "409 Conflict");
}

RULE("apply refuses a field that the schema lacks", "[apply]") {
  const Reply reply = apply("widgets/a", "ann", "spec: {unknown: 1}");
  CHECK(reply.code == 500);
  CHECK_THAT(reply.message(), mentions(".spec.unknown: field not declared in schema"));
}

RULE("apply refuses an object that holds managedFields", "[apply]") {
  const Reply fetched = apply("configmaps/a", "ann", "data: {k: v}");
  CHECK(apply("configmaps/a", "ann", fetched).outcome() == "400 BadRequest");
}

RULE("an apply that holds a resourceVersion is conditional", "[apply]") {
  const Document old = given("configmaps/a");
  merge("configmaps/a", "data: {k: v}");
  CHECK(apply("configmaps/a", "ann",
              Document().with("metadata/resourceVersion", old["metadata/resourceVersion"]))
            .outcome() == "409 Conflict");
}

RULE("an apply that holds a UID does not create", "[apply]") {
  CHECK(apply("configmaps/a", "ann", "metadata: {uid: gone}").outcome() == "409 Conflict");
}

RULE("applying an empty map in place of a custom object's own contents is invalid", "[apply]") {
  apply("widgets/a", "ann", "spec: {counts: {one: 1}}");
  CHECK(apply("widgets/a", "ann", "spec: {counts: {}}").invalid() == "spec.counts");
}

RULE("a dry-run apply stores nothing", "[apply]") {
  CHECK(apply("configmaps/a?dryRun=All", "ann", "data: {k: v}").managers() == "ann:Apply");
  CHECK_FALSE(exists("configmaps/a"));
}

RULE("an update without managedFields keeps them", "[apply]") {
  const Reply old = apply("configmaps/a", "ann", "data: {k: v}");
  CHECK(update("configmaps/a", old.with("metadata: {managedFields: null}")).managers() ==
        "ann:Apply");
}

RULE("managedFields are cleared by a list of one empty entry", "[apply]") {
  apply("configmaps/a", "ann", "data: {k: v}");
  const Reply cleared = merge("configmaps/a", "metadata: {managedFields: [{}]}");
  CHECK(cleared.outcome() == "200");
  CHECK(cleared.managers().empty());
}

RULE("fields that nobody owns go to before-first-apply", "[apply]") {
  given("configmaps/a", "data: {k: v}");
  merge("configmaps/a", "metadata: {managedFields: [{}]}");
  CHECK(apply("configmaps/a", "ann", "data: {other: v}").managers() ==
        "ann:Apply before-first-apply:Update");
}

}  // namespace
}  // namespace kubeloop::conformance::apply_rules
