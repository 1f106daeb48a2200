// The status and scale subresources.
#include "conformance/server.hpp"

namespace kubeloop::conformance::subresource_rules {
namespace {

RULE("create drops the status where there is a status subresource", "[subresource]") {
  CHECK(given("deployments/a", "status: {replicas: 3}")["status"] == "{}");
  CHECK_FALSE(given("widgets/a", "status: {phase: Done}").has("status"));
}

RULE("a write to the object leaves its status alone", "[subresource]") {
  given("widgets/a");
  const Reply old = merge("widgets/a/status", "status: {phase: Old}");
  CHECK(update("widgets/a", old.with("status: {phase: New}")).version() == old.version());
  CHECK(merge("widgets/a", "status: null")["status/phase"] == "Old");
}

RULE("a write to the status leaves the spec and the generation alone", "[subresource]") {
  const Document old = given("deployments/a");
  const Reply reply =
      update("deployments/a/status", old.with("{spec: {replicas: 9}, status: {replicas: 2}}"));
  CHECK(reply["status/replicas"] == "2");
  CHECK(reply["spec/replicas"] == "1");
  CHECK(reply["metadata/generation"] == "1");
  CHECK(reply.version() != old.version());
}

RULE("a write to a custom object's status leaves its metadata alone", "[subresource]") {
  given("widgets/a");
  const Reply reply =
      merge("widgets/a/status", "{metadata: {labels: {k: v}}, status: {phase: Done}}");
  CHECK(reply["status/phase"] == "Done");
  CHECK_FALSE(reply.has("metadata/labels"));
}

RULE("the status shares its resourceVersion with the object", "[subresource]") {
  const Document old = given("widgets/a");
  merge("widgets/a", "spec: {note: changed}");
  CHECK(update("widgets/a/status", old.with("status: {phase: Done}")).outcome() == "409 Conflict");
}

RULE("reading the status gives the whole object", "[subresource]") {
  const Document made = given("deployments/a");
  CHECK(get("deployments/a/status") == made);
}

RULE("a custom object's status is validated", "[subresource]") {
  given("widgets/a");
  const Reply reply = merge("widgets/a/status", "status: {replicas: many}");
  CHECK(reply.outcome() == "422 Invalid");
  CHECK_THAT(reply.message(), mentions("must be of type integer"));
}

RULE("a Deployment cannot have more ready replicas than replicas", "[subresource]") {
  given("deployments/a");
  CHECK(merge("deployments/a/status", "status: {replicas: 1, readyReplicas: 2}").invalid() ==
        "status.readyReplicas");
}

RULE("a subresource that a kind lacks is not found", "[subresource]") {
  given("configmaps/a");
  given("gadgets/$ns");
  CHECK(get("configmaps/a/status").code == 404);
  CHECK(merge("gadgets/$ns/status", "status: {}").code == 404);
  CHECK(get("gadgets/$ns/scale").code == 404);
}

RULE("with no status subresource the status is an ordinary field", "[subresource]") {
  CHECK(given("gadgets/$ns", "status: {phase: Old}")["status/phase"] == "Old");
  CHECK(merge("gadgets/$ns", "status: {phase: New}")["metadata/generation"] == "2");
}

RULE("the scale of a workload shows its replicas and its selector", "[subresource]") {
  given("deployments/a", "spec: {replicas: 3}");
  const Reply object = merge("deployments/a/status", "status: {replicas: 2}");
  const Reply scale = get("deployments/a/scale");
  CHECK(scale["apiVersion"] == "autoscaling/v1");
  CHECK(scale["kind"] == "Scale");
  CHECK(scale["spec"] == "{replicas: 3}");
  CHECK(scale["status"] == "{replicas: 2, selector: app=web}");
  CHECK(scale.uid() == object.uid());
  CHECK(scale.version() == object.version());
}

RULE("writing the scale changes the spec", "[subresource]") {
  given("deployments/a");
  CHECK(update("deployments/a/scale",
               get("deployments/a/scale").with("spec: {replicas: 4}"))["spec/replicas"] == "4");
  CHECK(get("deployments/a")["spec/replicas"] == "4");
  CHECK(get("deployments/a")["metadata/generation"] == "2");
}

RULE("a scale of zero is shown as no replicas, and stored as zero", "[subresource]") {
  given("statefulsets/a");
  CHECK(merge("statefulsets/a/scale", "spec: {replicas: 0}")["spec"] == "{}");
  CHECK(get("statefulsets/a")["spec/replicas"] == "0");
}

RULE("a stale scale is a conflict", "[subresource]") {
  given("deployments/a");
  const Reply scale = get("deployments/a/scale");
  merge("deployments/a", "metadata: {labels: {k: v}}");
  CHECK(update("deployments/a/scale", scale.with("spec: {replicas: 4}")).outcome() ==
        "409 Conflict");
}

RULE("a negative scale is refused", "[subresource]") {
  given("deployments/a");
  CHECK(merge("deployments/a/scale", "spec: {replicas: -1}").invalid() == "spec.replicas");
}

RULE("a custom object is scaled through the paths that its CRD names", "[subresource]") {
  given("widgets/a", "spec: {replicas: 1}");
  merge("widgets/a/status", "status: {replicas: 1, selector: k=v}");
  CHECK(merge("widgets/a/scale", "spec: {replicas: 5}")["status"] ==
        "{replicas: 1, selector: k=v}");
  CHECK(get("widgets/a")["spec/replicas"] == "5");
}

}  // namespace
}  // namespace kubeloop::conformance::subresource_rules
