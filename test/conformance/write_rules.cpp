// Create, update and delete, and the metadata that a server keeps.
#include "conformance/server.hpp"

namespace kubeloop::conformance::write_rules {
namespace {

RULE("create answers 201 with the object as it is stored", "[write]") {
  const Reply made = create("configmaps/a", "data: {colour: red}");
  CHECK(made.outcome() == "201");
  CHECK(made["kind"] == "ConfigMap");
  CHECK(made["metadata/namespace"].text() == space());
  CHECK(made["data"] == "{colour: red}");
  CHECK(get("configmaps/a").json() == made.json());
}

RULE("an object made again under the same name has a new UID", "[write]") {
  const Document first = given("configmaps/a");
  remove("configmaps/a");
  CHECK(first.uid().text().size() == 36);
  CHECK(given("configmaps/a").uid() != first.uid());
}

RULE("create replaces the metadata that only a server may set", "[write]") {
  const Document made = given("deployments/a", R"(metadata: {uid: mine, generation: 7,
    creationTimestamp: "2001-01-01T00:00:00Z", deletionTimestamp: "2001-01-01T00:00:00Z"})");
  CHECK(made.uid() != "mine");
  CHECK(made["metadata/generation"] == "1");
  CHECK(made["metadata/creationTimestamp"].text() > "2002");
  CHECK(made["metadata/creationTimestamp"].text().size() == 20);
  CHECK_FALSE(made.has("metadata/deletionTimestamp"));
}

RULE("create refuses a name that is taken", "[write]") {
  given("configmaps/a");
  const Reply again = create("configmaps/a");
  CHECK(again.outcome() == "409 AlreadyExists");
  CHECK(again.message() == R"(configmaps "a" already exists)");
}

RULE("create refuses an object that has a resourceVersion", "[write]") {
  const Reply reply = create("configmaps/a", "metadata: {resourceVersion: '5'}");
  CHECK(reply.code == 500);
  CHECK_THAT(reply.message(), mentions("resourceVersion should not be set"));
}

RULE("create takes the type from the path when a built-in object has none", "[write]") {
  CHECK(given("configmaps/a", "{apiVersion: null, kind: null}")["kind"] == "ConfigMap");
}

RULE("a body of another kind than the path's is refused", "[write]") {
  CHECK(create("configmaps/a", "kind: Secret").outcome() == "400 BadRequest");
}

RULE("a body in another namespace than the path's is refused", "[write]") {
  CHECK(create("configmaps/a", "metadata: {namespace: default}").outcome() == "400 BadRequest");
}

RULE("a cluster-scoped object loses any namespace that it is given", "[write]") {
  CHECK_FALSE(
      given("clusterroles/$ns", "metadata: {namespace: default}").has("metadata/namespace"));
}

RULE("generateName adds five characters, different each time", "[write]") {
  const auto name = [&] {
    return given("configmaps", "metadata: {generateName: web-}")["metadata/name"].text();
  };
  const std::string first = name();
  CHECK(first.starts_with("web-"));
  CHECK(first.size() == 9);
  CHECK(name() != first);
}

RULE("a long generateName is cut so that the name has 63 characters", "[write]") {
  const Document made =
      given("configmaps", "metadata: {generateName: " + std::string(100, 'a') + "}");
  CHECK(made["metadata/name"].text().size() == 63);
}

RULE("a name wins over generateName", "[write]") {
  CHECK(given("configmaps/a", "metadata: {generateName: web-}")["metadata/name"] == "a");
}

RULE("a missing object is a 404 Status that names it", "[write]") {
  CHECK(get("deployments/a") == R"({kind: Status, apiVersion: v1, metadata: {}, status: Failure,
    message: 'deployments.apps "a" not found', reason: NotFound, code: 404,
    details: {name: a, group: apps, kind: deployments}})");
}

RULE("resourceVersions rise with each write to any object of a resource", "[write]") {
  const auto first = std::stoll(given("configmaps/a").version());
  const auto second = std::stoll(given("configmaps/b").version());
  CHECK(first < second);
  CHECK(second < std::stoll(merge("configmaps/a", "data: {k: v}").version()));
}

RULE("update replaces the whole object", "[write]") {
  const Document old = given("configmaps/a", "{metadata: {labels: {k: v}}, data: {one: a}}");
  const Reply reply =
      update("configmaps/a", old.with("{metadata: {labels: null}, data: {one: null, two: b}}"));
  CHECK(reply.outcome() == "200");
  CHECK(reply["data"] == "{two: b}");
  CHECK_FALSE(reply.has("metadata/labels"));
  CHECK(reply.uid() == old.uid());
}

RULE("update with a stale resourceVersion is a conflict", "[write]") {
  const Document old = given("configmaps/a");
  merge("configmaps/a", "data: {k: theirs}");
  const Reply reply = update("configmaps/a", old.with("data: {k: mine}"));
  CHECK(reply.outcome() == "409 Conflict");
  CHECK_THAT(reply.message(), mentions("the object has been modified"));
  CHECK(get("configmaps/a")["data/k"] == "theirs");
}

RULE("update of a built-in object with no resourceVersion is unconditional", "[write]") {
  const Document old = given("configmaps/a");
  const Reply reply = update("configmaps/a", "{metadata: {name: a}, data: {k: v}}");
  CHECK(reply["data/k"] == "v");
  CHECK(reply.uid() == old.uid());
}

RULE("update of a custom object needs a resourceVersion", "[write]") {
  const Document old = given("widgets/a");
  CHECK(update("widgets/a", old.with("metadata: {resourceVersion: null}")).invalid() ==
        "metadata.resourceVersion");
}

RULE("update does not create most kinds", "[write]") {
  CHECK(update("configmaps/a", "metadata: {name: a}").outcome() == "404 NotFound");
}

RULE("update creates a Lease that is missing", "[write]") {
  CHECK(update("leases/a", "metadata: {name: a}").outcome() == "201");
}

RULE("update refuses a name that differs from the path's", "[write]") {
  CHECK(update("configmaps/a", given("configmaps/a").with("metadata: {name: b}")).outcome() ==
        "400 BadRequest");
}

RULE("update with the UID of an earlier object is a conflict", "[write]") {
  const Document old = given("configmaps/a");
  remove("configmaps/a");
  given("configmaps/a");
  CHECK(update("configmaps/a", old.with("metadata: {resourceVersion: null}")).outcome() ==
        "409 Conflict");
}

RULE("update cannot move creationTimestamp or generation", "[write]") {
  const Document old = given("deployments/a");
  const Reply reply =
      update("deployments/a",
             old.with(R"(metadata: {generation: 9, creationTimestamp: "2001-01-01T00:00:00Z"})"));
  CHECK(reply["metadata/creationTimestamp"] == old["metadata/creationTimestamp"]);
  CHECK(reply["metadata/generation"] == "1");
}

RULE("an update that changes nothing keeps the resourceVersion", "[write]") {
  const Document old = given("configmaps/a", "data: {k: v}");
  CHECK(update("configmaps/a", old).version() == old.version());
}

RULE("an update that only leaves out defaults changes nothing", "[write]") {
  const Document old = given("deployments/a");
  CHECK(update("deployments/a", sample("deployments").with("metadata: {name: a}")).version() ==
        old.version());
}

RULE("generation rises with the spec and not with labels", "[write]") {
  given("deployments/a");
  CHECK(merge("deployments/a", "metadata: {labels: {k: v}}")["metadata/generation"] == "1");
  CHECK(merge("deployments/a", "spec: {replicas: 2}")["metadata/generation"] == "2");
}

RULE("a Deployment's generation also rises with its annotations", "[write]") {
  given("deployments/a");
  given("statefulsets/a");
  CHECK(merge("deployments/a", "metadata: {annotations: {k: v}}")["metadata/generation"] == "2");
  CHECK(merge("statefulsets/a", "metadata: {annotations: {k: v}}")["metadata/generation"] == "1");
}

RULE("a kind with no spec has no generation", "[write]") {
  given("configmaps/a");
  const Reply changed = merge("configmaps/a", "data: {k: v}");
  CHECK(changed.code == 200);
  CHECK_FALSE(changed.has("metadata/generation"));
}

RULE("delete answers with a Status that has the UID", "[write]") {
  const Document old = given("configmaps/a");
  const Reply reply = remove("configmaps/a");
  CHECK(reply.outcome() == "200");
  CHECK(reply["status"] == "Success");
  CHECK(reply["details"] == Document("{name: a, kind: configmaps}").with("uid", old.uid()));
  CHECK_FALSE(exists("configmaps/a"));
}

RULE("delete of a Pod with no node is immediate, and answers with the Pod", "[write]") {
  given("pods/a");
  CHECK(remove("pods/a")["kind"] == "Pod");
  CHECK_FALSE(exists("pods/a"));
}

RULE("a Pod on a node stays through its grace period, until a delete with none", "[write]") {
  given("pods/a", "spec: {nodeName: node}");
  CHECK(remove("pods/a")["metadata/deletionGracePeriodSeconds"] == "30");
  CHECK(get("pods/a").has("metadata/deletionTimestamp"));
  remove("pods/a", "gracePeriodSeconds: 0");
  CHECK_FALSE(exists("pods/a"));
}

RULE("delete of a missing object is 404", "[write]") {
  CHECK(remove("configmaps/a").outcome() == "404 NotFound");
}

RULE("delete honours a UID precondition", "[write]") {
  const Document old = given("configmaps/a");
  CHECK(remove("configmaps/a", "preconditions: {uid: other}").outcome() == "409 Conflict");
  CHECK(remove("configmaps/a", Document().with("preconditions/uid", old.uid())).outcome() == "200");
}

RULE("delete honours a resourceVersion precondition", "[write]") {
  const auto only_at = [](const Document& object) {
    return Document().with("preconditions/resourceVersion", object["metadata/resourceVersion"]);
  };
  const Document old = given("configmaps/a");
  const Reply current = merge("configmaps/a", "data: {k: v}");
  CHECK(remove("configmaps/a", only_at(old)).outcome() == "409 Conflict");
  CHECK(remove("configmaps/a", only_at(current)).outcome() == "200");
}

RULE("deleting a collection removes what its selectors match, and lists that", "[write]") {
  for (const std::string name : {"a", "b"})
    given("configmaps/" + name, "metadata: {labels: {k: v}}");
  given("configmaps/c");
  CHECK(remove("configmaps?labelSelector=k=v&fieldSelector=metadata.name!=b").names() == "[a]");
  CHECK(get("configmaps").names() == "[b, c]");
}

RULE("a dry-run create gives the defaulted object and stores nothing", "[write]") {
  const Reply reply = create("deployments/a?dryRun=All");
  CHECK(reply.outcome() == "201");
  CHECK(reply["spec/replicas"] == "1");
  CHECK(reply.has("metadata/uid"));
  CHECK_FALSE(reply.has("metadata/resourceVersion"));
  CHECK_FALSE(exists("deployments/a"));
}

RULE("a dry run fails as the real request would", "[write]") {
  given("configmaps/a");
  CHECK(create("configmaps/a?dryRun=All").outcome() == "409 AlreadyExists");
  CHECK(create("configmaps/B?dryRun=All").invalid() == "metadata.name");
}

RULE("a dry-run change shows its result at the old resourceVersion", "[write]") {
  const Document old = given("configmaps/a");
  for (const Reply& reply : {update("configmaps/a?dryRun=All", old.with("data: {k: v}")),
                             merge("configmaps/a?dryRun=All", "data: {k: v}")}) {
    CHECK(reply["data/k"] == "v");
    CHECK(reply.version() == old.version());
  }
  CHECK(get("configmaps/a") == old);
}

RULE("a dry-run delete removes nothing", "[write]") {
  given("configmaps/a");
  CHECK(remove("configmaps/a", "dryRun: [All]").outcome() == "200");
  CHECK(remove("configmaps/a?dryRun=All").outcome() == "200");
  CHECK(exists("configmaps/a"));
}

RULE("dryRun takes only All", "[write]") {
  CHECK(create("configmaps/a?dryRun=true").invalid() == "dryRun");
}

}  // namespace
}  // namespace kubeloop::conformance::write_rules
