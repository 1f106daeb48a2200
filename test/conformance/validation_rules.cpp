// What every object must satisfy: names, labels and other metadata, and a readable body.
#include "conformance/server.hpp"

namespace kubeloop::conformance::validation_rules {
namespace {

RULE("an object needs a name or generateName", "[validation]") {
  CHECK(create("configmaps").invalid() == "metadata.name");
}

RULE("an invalid object is a 422 Status with a cause for each fault", "[validation]") {
  const Reply reply = create("configmaps/Bad", "metadata: {labels: {k: 'not ok'}}");
  CHECK(reply.outcome() == "422 Invalid");
  CHECK(reply["details/kind"] == "ConfigMap");
  CHECK(reply["details/name"] == "Bad");
  CHECK(reply["details/causes"].each("reason") == "[FieldValueInvalid, FieldValueInvalid]");
  CHECK(reply.invalid() == "metadata.labels metadata.name");
  CHECK_THAT(reply.message(), mentions(R"(ConfigMap "Bad" is invalid: )"));
}

RULE("most names are lower-case DNS subdomains", "[validation]") {
  CHECK(create("configmaps/0a.b-c").outcome() == "201");
  for (const std::string name : {"Upper", "a_b", "-a", "a-", "a..b", "a:b"}) {
    CHECK(create("configmaps/" + name).invalid() == "metadata.name");
  }
}

RULE("a name has at most 253 characters", "[validation]") {
  CHECK(create("configmaps/" + std::string(253, 'a')).outcome() == "201");
  CHECK(create("configmaps/" + std::string(254, 'a')).invalid() == "metadata.name");
}

RULE("a Service's name is one DNS label that starts with a letter", "[validation]") {
  for (const std::string& name : {std::string("a.b"), std::string("1a"), std::string(64, 'a')}) {
    CHECK(create("services/" + name).invalid() == "metadata.name");
  }
}

RULE("a role's name may be anything that fits in a path", "[validation]") {
  CHECK(create("clusterroles/$ns:Any_Thing").outcome() == "201");
  CHECK(create("clusterroles", "metadata: {name: a/b}").invalid() == "metadata.name");
}

RULE("a label's key is a short name after an optional DNS prefix", "[validation]") {
  const auto with_key = [&](const std::string& key) {
    return create("configmaps/a?dryRun=All", "metadata: {labels: {'" + key + "': v}}").invalid();
  };
  CHECK(with_key("example.com/A_b.c") == "201");
  CHECK(with_key("a/b/c") == "metadata.labels");
  CHECK(with_key("Example.com/a") == "metadata.labels");
  CHECK(with_key(std::string(64, 'a')) == "metadata.labels");
}

RULE("a label's value is empty or up to 63 plain characters", "[validation]") {
  const auto with_value = [&](const std::string& value) {
    return create("configmaps/a?dryRun=All", "metadata: {labels: {k: '" + value + "'}}").invalid();
  };
  CHECK(with_value("") == "201");
  CHECK(with_value(std::string(63, 'A')) == "201");
  CHECK(with_value(std::string(64, 'A')) == "metadata.labels");
  CHECK(with_value("a/b") == "metadata.labels");
}

RULE("an annotation's key is checked and its value is not", "[validation]") {
  CHECK(create("configmaps/a", "metadata: {annotations: {k: 'any / thing'}}").outcome() == "201");
  CHECK(create("configmaps/b", "metadata: {annotations: {'a b': v}}").invalid() ==
        "metadata.annotations");
}

RULE("annotations hold at most 256 KiB together", "[validation]") {
  const auto sized = [](std::size_t size) {
    return Document().with("metadata/annotations/k",
                           Document::of(Json(std::string(size - 1, 'a'))));
  };
  CHECK(create("configmaps/a", sized(262144)).outcome() == "201");
  CHECK(create("configmaps/b", sized(262145)).invalid() == "metadata.annotations");
}

RULE("a change is validated as a new object is", "[validation]") {
  given("widgets/a");
  CHECK(merge("widgets/a", "metadata: {labels: {k: 'not ok'}}").invalid() == "metadata.labels");
}

RULE("an owner reference needs a UID", "[validation]") {
  const Reply reply =
      create("configmaps/a", "metadata: {ownerReferences: [{apiVersion: v1, kind: Pod, name: p}]}");
  CHECK(reply.outcome() == "422 Invalid");
  CHECK_THAT(reply.message(), mentions("uid"));
}

RULE("an object has at most one controller", "[validation]") {
  const Document owners =
      owned_by({given("configmaps/a"), given("configmaps/b")}, "controller: true");
  CHECK(create("configmaps/c", owners).invalid() == "metadata.ownerReferences");
}

RULE("a finalizer of a core object needs a domain", "[validation]") {
  CHECK(create("configmaps/a", "metadata: {finalizers: [plain]}").invalid() ==
        "metadata.finalizers[0]");
}

RULE("a patch cannot change the UID", "[validation]") {
  given("configmaps/a");
  CHECK(merge("configmaps/a", "metadata: {uid: other}").invalid() == "metadata.uid");
}

RULE("only a delete can set deletionTimestamp", "[validation]") {
  given("configmaps/a");
  CHECK(
      merge("configmaps/a", R"(metadata: {deletionTimestamp: "2001-01-01T00:00:00Z"})").invalid() ==
      "metadata.deletionTimestamp");
}

RULE("a body that is not JSON is a bad request", "[validation]") {
  CHECK(send({HttpMethod::post, "configmaps", "application/json", "{\"a\":"}).outcome() ==
        "400 BadRequest");
}

RULE("a value of the wrong type in a built-in object is a bad request", "[validation]") {
  CHECK(create("deployments/a", "spec: {replicas: three}").outcome() == "400 BadRequest");
  CHECK(create("configmaps/a", "data: {k: 1}").outcome() == "400 BadRequest");
}

RULE("an unknown field of a built-in object is dropped with a warning", "[validation]") {
  const Reply reply = create("deployments/a", "spec: {colour: red}");
  CHECK_FALSE(reply.has("spec/colour"));
  CHECK(reply.header("Warning") == R"(299 - "unknown field \"spec.colour\"")");
}

RULE("strict field validation refuses an unknown field", "[validation]") {
  const Reply reply = create("deployments/a?fieldValidation=Strict", "spec: {colour: red}");
  CHECK(reply.outcome() == "400 BadRequest");
  CHECK_THAT(reply.message(), mentions(R"(unknown field "spec.colour")"));
}

RULE("field validation can be told to ignore unknown fields", "[validation]") {
  const Reply reply = create("deployments/a?fieldValidation=Ignore", "spec: {colour: red}");
  CHECK(reply.outcome() == "201");
  CHECK(reply.header("Warning").empty());
}

RULE("empty maps, empty lists and plain zeros of a built-in object are not stored",
     "[validation]") {
  given("deployments/a", "{metadata: {labels: {}, finalizers: []}, spec: {paused: false}}");
  const Reply stored = get("deployments/a");
  for (const char* path : {"metadata/labels", "metadata/finalizers", "spec/paused"}) {
    CHECK_FALSE(stored.has(path));
  }
}

RULE("zeros that differ from absence are stored", "[validation]") {
  const Document made =
      given("deployments/a",
            "spec: {replicas: 0, template: {spec: {volumes: [{name: v, emptyDir: {}}]}}}");
  CHECK(made["spec/replicas"] == "0");
  CHECK(made["spec/template/spec/volumes/0/emptyDir"] == "{}");
}

RULE("quantities are stored in canonical form", "[validation]") {
  const Document pod = given("pods/a",
                             "spec: {containers: [{name: c, image: i, resources: {requests: {cpu: "
                             "0.5, memory: 1.5Gi}}}]}");
  CHECK(pod["spec/containers/0/resources/requests"] == "{cpu: 500m, memory: 1536Mi}");
}

RULE("times are stored in UTC", "[validation]") {
  CHECK(given("leases/a",
              R"(spec: {renewTime: "2024-01-02T05:04:05.000000+02:00"})")["spec/renewTime"]
            .text() == "2024-01-02T03:04:05.000000Z");
}

}  // namespace
}  // namespace kubeloop::conformance::validation_rules
