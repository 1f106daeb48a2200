// What a server says of itself, and the forms in which it takes and gives objects.
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include "conformance/server.hpp"

namespace kubeloop::conformance::format_rules {
namespace {

using namespace std::string_literals;

constexpr const char* protobuf = "application/vnd.kubernetes.protobuf";

std::string as(const std::string& kind) {
  return "application/json;as=" + kind + ";g=meta.k8s.io;v=v1";
}

std::string field(protozero::pbf_tag_type number, const std::string& bytes) {
  std::string message;
  protozero::pbf_writer(message).add_string(number, bytes);
  return message;
}

/// The bytes under a path of field numbers, or none.
std::string field_at(std::string message, std::initializer_list<protozero::pbf_tag_type> path) {
  for (const auto number : path) {
    protozero::pbf_reader reader(message);
    message = reader.next(number) ? reader.get_string() : "";
  }
  return message;
}

std::string envelope_of(const std::string& bytes) {
  REQUIRE(bytes.substr(0, 4) == "k8s\0"s);
  return bytes.substr(4);
}

RULE("/version gives the release", "[discovery]") {
  const Reply version = get("/version");
  CHECK(version["major"] == "'1'");
  CHECK(version["gitVersion"].text().starts_with("v1." + version["minor"].text().substr(0, 2)));
}

RULE("the health endpoints say ok", "[discovery]") {
  for (const char* path : {"/healthz", "/livez", "/readyz"}) {
    CHECK(eventually([&] { return get(path).bytes == "ok"; }));
  }
}

RULE("/api lists the core version", "[discovery]") {
  CHECK(get("/api")["kind"] == "APIVersions");
  CHECK(get("/api")["versions"] == "[v1]");
}

RULE("/apis lists each group with its preferred version", "[discovery]") {
  const Document groups = get("/apis")["groups"];
  CHECK(groups.find("name", "apps")["preferredVersion"] == "{groupVersion: apps/v1, version: v1}");
  CHECK(groups.find("name", "autoscaling")["versions"].each("version") == "[v2, v1]");
  CHECK(get("/apis/apps")["kind"] == "APIGroup");
}

RULE("a group version lists its resources with their names, scope and verbs", "[discovery]") {
  CHECK(get("/apis/apps/v1")["resources"]
            .find("name", "deployments")
            .with("storageVersionHash: null") == R"({
    name: deployments, singularName: deployment, kind: Deployment, namespaced: true, shortNames: [deploy],
    categories: [all], verbs: [create, delete, deletecollection, get, list, patch, update, watch]})");
  CHECK(get("/api/v1")["resources"].find("name", "nodes")["namespaced"] == "false");
}

RULE("discovery lists subresources, with the kind that they speak", "[discovery]") {
  CHECK(get("/apis/apps/v1")["resources"].find("name", "deployments/scale") ==
        R"({name: deployments/scale,
    singularName: "", namespaced: true, group: autoscaling, version: v1, kind: Scale, verbs: [get, patch, update]})");
}

RULE("every built-in resource that discovery calls listable can be listed", "[discovery]") {
  int listed = 0;
  for (const std::string group :
       {"/api/v1", "admissionregistration.k8s.io/v1", "apiextensions.k8s.io/v1",
        "apiregistration.k8s.io/v1", "apps/v1", "autoscaling/v1", "autoscaling/v2", "batch/v1",
        "certificates.k8s.io/v1", "coordination.k8s.io/v1", "discovery.k8s.io/v1",
        "events.k8s.io/v1", "flowcontrol.apiserver.k8s.io/v1", "networking.k8s.io/v1",
        "node.k8s.io/v1", "policy/v1", "rbac.authorization.k8s.io/v1", "scheduling.k8s.io/v1",
        "storage.k8s.io/v1"}) {
    const std::string prefix = group.starts_with('/') ? group : "/apis/" + group;
    const Document resources = get(prefix)["resources"];
    for (std::size_t index = 0; index < resources.size(); ++index) {
      const Document resource = resources[std::to_string(index)];
      // Listing component statuses makes a real server probe a scheduler.
      if (resource["name"] == "componentstatuses") continue;
      if (write_json(resource["verbs"].json()).find("list") == std::string::npos) continue;
      CHECK(get(prefix + "/" + resource["name"].text() + "?limit=1")["kind"].text() ==
            resource["kind"].text() + "List");
      ++listed;
    }
  }
  CHECK(listed >= 49);
}

RULE("a CRD shows in discovery, with its served versions in order of preference", "[discovery]") {
  install("widgets");
  install("gadgets");
  CHECK(get("/apis/example.com")["versions"].each("version") == "[v1, v1beta1]");
  const Document resources = get("/apis/example.com/v1")["resources"];
  CHECK(resources.find("name", "widgets")["shortNames"] == "[wd]");
  CHECK(resources.find("name", "widgets")["categories"] == "[toys]");
  CHECK(resources.find("name", "widgets/status")["kind"] == "Widget");
}

RULE("aggregated discovery gives all resources in one reply", "[discovery][recent]") {
  const std::string type = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";
  const Reply reply = get("/apis", type + ",application/json");
  CHECK(reply.header("Content-Type") == type);
  const Document deployments =
      reply["items"].find("metadata/name", "apps")["versions/0/resources"].find("resource",
                                                                                "deployments");
  CHECK(deployments["scope"] == "Namespaced");
  CHECK(deployments["responseKind/kind"] == "Deployment");
  CHECK(deployments["subresources"].each("subresource") == "[scale, status]");
}

RULE("an unknown group, version or resource is not found", "[discovery]") {
  for (const char* path :
       {"/apis/absent.example.com/v1", "/apis/apps/v9/deployments", "/api/v1/absent"}) {
    CHECK(get(path).code == 404);
  }
}

RULE("a verb that a path lacks is not allowed", "[discovery]") {
  CHECK(update("configmaps", "metadata: {name: a}").outcome() == "405 MethodNotAllowed");
}

RULE("OpenAPI v3 has an index that leads to each group version's schemas", "[openapi]") {
  // A real server calls the index plain text.
  const Document index = Document::of(parse_json(get("/openapi/v3").bytes));
  const Reply document = get(index["paths/apis~1apps~1v1/serverRelativeURL"].text());
  CHECK(document["openapi"] == "3.0.0");
  CHECK(document
            ["components/schemas/io.k8s.api.apps.v1.Deployment/x-kubernetes-group-version-kind"] ==
        "[{group: apps, version: v1, kind: Deployment}]");
  CHECK(document["components/schemas/io.k8s.api.apps.v1.DeploymentSpec/properties/replicas/type"] ==
        "integer");
}

RULE("OpenAPI gives the merge keys of lists", "[openapi][recent]") {
  const Document containers = get(
      "/openapi/v3/api/v1")["components/schemas/io.k8s.api.core.v1.PodSpec/properties/containers"];
  CHECK(containers["x-kubernetes-patch-merge-key"] == "name");
  CHECK(containers["x-kubernetes-patch-strategy"] == "merge");
  CHECK(containers["x-kubernetes-list-map-keys"] == "[name]");
}

RULE("OpenAPI says that a patch takes fieldValidation", "[openapi]") {
  const Document patch = get(
      "/openapi/v3/api/v1")["paths/~1api~1v1~1namespaces~1{namespace}~1configmaps~1{name}/patch"];
  CHECK(patch["x-kubernetes-group-version-kind/kind"] == "ConfigMap");
  CHECK(patch["parameters"].find("name", "fieldValidation")["in"] == "query");
}

RULE("OpenAPI publishes a CRD's schema", "[openapi]") {
  install("widgets");
  CHECK(eventually([&] {
    return get("/openapi/v3/apis/example.com/v1")
               ["components/schemas/com.example.v1.Widget/properties/spec/properties/colour/"
                "enum"] == "[red, green, blue]";
  }));
}

RULE("an object can be read as its metadata alone", "[format]") {
  const Document made = given("secrets/a", "stringData: {k: v}");
  CHECK(get("secrets/a", as("PartialObjectMetadata")) ==
        Document("{apiVersion: meta.k8s.io/v1, kind: PartialObjectMetadata}")
            .with("metadata", made["metadata"]));
}

RULE("a list can be read as metadata alone", "[format]") {
  given("widgets/a", "spec: {note: a}");
  const Reply list = get("widgets", as("PartialObjectMetadataList"));
  CHECK(list["kind"] == "PartialObjectMetadataList");
  CHECK(list.names() == "[a]");
  CHECK(list["items/0/kind"] == "PartialObjectMetadata");
  CHECK_FALSE(list.has("items/0/spec"));
}

RULE("a watch can be of metadata alone", "[format]") {
  given("configmaps/a", "data: {k: v}");
  const Document object = watch("configmaps", as("PartialObjectMetadata")).event()["object"];
  CHECK(object["kind"] == "PartialObjectMetadata");
  CHECK_FALSE(object.has("data"));
}

RULE("a list cannot be read as one object's metadata", "[format]") {
  CHECK(get("configmaps", as("PartialObjectMetadata")).outcome() == "406 NotAcceptable");
}

RULE("a Table has a row for each object, with its name first and its metadata", "[format]") {
  given("configmaps/a");
  given("configmaps/b");
  const Reply table = get("configmaps", as("Table"));
  CHECK(table["kind"] == "Table");
  CHECK(table["columnDefinitions/0/name"] == "Name");
  CHECK(table["rows"].each("cells/0") == "[a, b]");
  CHECK(table["rows/0/cells"].size() == table["columnDefinitions"].size());
  CHECK(table["rows/0/object/kind"] == "PartialObjectMetadata");
}

RULE("includeObject chooses what a Table's rows carry", "[format]") {
  given("configmaps/a", "data: {k: v}");
  CHECK(get("configmaps/a?includeObject=Object", as("Table"))["rows/0/object/data/k"] == "v");
  CHECK(get("configmaps/a?includeObject=None", as("Table"))["rows"].each("object") == "[null]");
}

RULE("a custom object's Table has its CRD's printer columns", "[format]") {
  given("widgets/a", "spec: {colour: red}");
  const Reply table = get("widgets", as("Table"));
  CHECK(table["columnDefinitions"].each("name") == "[Name, Colour]");
  CHECK(table["rows/0/cells"] == "[a, red]");
}

RULE("a watch can be of Table rows", "[format]") {
  given("configmaps/a");
  CHECK(watch("configmaps", as("Table")).event()["object/rows/0/cells/0"] == "a");
}

RULE("a built-in object can be read as protobuf, in an envelope that names its type",
     "[protobuf]") {
  given("configmaps/a", "data: {k: v}");
  const Reply reply = get("configmaps/a", protobuf);
  CHECK(reply.header("Content-Type") == protobuf);
  const std::string envelope = envelope_of(reply.bytes);
  CHECK(field_at(envelope, {1}) == field(1, "v1") + field(2, "ConfigMap"));
  CHECK(field_at(envelope, {2, 1, 1}) == "a");
  CHECK(field_at(envelope, {2, 2}) == field(1, "k") + field(2, "v"));
}

RULE("an object written as protobuf reads the same as JSON", "[protobuf]") {
  const std::string object = field(1, field(1, "a")) + field(2, field(1, "k") + field(2, "v"));
  const std::string body =
      "k8s\0"s + field(1, field(1, "v1") + field(2, "ConfigMap")) + field(2, object);
  CHECK(send({HttpMethod::post, "configmaps", protobuf, body}).outcome() == "201");
  CHECK(get("configmaps/a")["data"] == "{k: v}");
}

RULE("a protobuf list has one envelope around bare items", "[protobuf]") {
  given("configmaps/a");
  const std::string envelope = envelope_of(get("configmaps", protobuf).bytes);
  CHECK(field_at(envelope, {1, 2}) == "ConfigMapList");
  CHECK(field_at(envelope, {2, 2, 1, 1}) == "a");
}

RULE("a failure comes as protobuf to those who ask for protobuf", "[protobuf]") {
  const std::string envelope = envelope_of(get("configmaps/a", protobuf).bytes);
  CHECK(field_at(envelope, {1, 2}) == "Status");
  CHECK(field_at(envelope, {2, 4}) == "NotFound");
}

RULE("a protobuf watch frames bare events that hold enveloped objects", "[protobuf]") {
  given("configmaps/a");
  Stream stream = watch("configmaps", protobuf);
  std::size_t length = 0;
  for (const char byte : stream.take(4)) length = length * 256 + static_cast<unsigned char>(byte);
  const std::string event = stream.take(length);
  CHECK(field_at(event, {1}) == "ADDED");
  CHECK(field_at(envelope_of(field_at(event, {2, 1})), {2, 1, 1}) == "a");
}

RULE("custom objects are never given as protobuf", "[protobuf]") {
  given("widgets/a");
  CHECK(get("widgets/a", protobuf).code == 406);
  CHECK(get("widgets/a", protobuf + ",application/json"s)["kind"] == "Widget");
}

RULE("an object can be written as YAML", "[format]") {
  CHECK(send({HttpMethod::post, "configmaps", "application/yaml", "metadata:\n  name: a\n"})
            .outcome() == "201");
}

RULE("an unknown media type is refused in either direction", "[format]") {
  CHECK(get("configmaps", "text/html").code == 406);
  CHECK(send({HttpMethod::post, "configmaps", "text/plain", "{}"}).outcome() ==
        "415 UnsupportedMediaType");
}

}  // namespace
}  // namespace kubeloop::conformance::format_rules
