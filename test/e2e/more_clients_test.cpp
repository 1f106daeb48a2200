#include <kubeloop/api/apps/v1.hpp>
#include <kubeloop/api/authentication/v1.hpp>
#include <kubeloop/api/core/v1.hpp>
#include <kubeloop/api/networking/v1.hpp>
#include <kubeloop/api/policy/v1.hpp>
#include <kubeloop/client/apply_manifest.hpp>
#include <kubeloop/client/retry_on_conflict.hpp>
#include <kubeloop/client/scale_client.hpp>
#include <kubeloop/client/table_client.hpp>
#include <kubeloop/client/wait.hpp>
#include <kubeloop/config/kubeconfig.hpp>
#include <kubeloop/object/codec.hpp>

#include "support/catch.hpp"
#include "support/control_plane.hpp"
#include "support/socket_loop.hpp"

namespace kubeloop::more_clients_test {
namespace {

using namespace std::chrono_literals;
using namespace api::core::v1;
using api::apps::v1::Deployment;
using test::patience;

constexpr std::string_view pool_definition = R"(
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: pools.clients.example.com}
spec:
  group: clients.example.com
  scope: Namespaced
  names: {kind: Pool, plural: pools}
  versions:
  - name: v1
    served: true
    storage: true
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
    subresources: {scale: {specReplicasPath: .spec.size, statusReplicasPath: .status.size}}
    additionalPrinterColumns:
    - {name: Size, type: integer, jsonPath: .spec.size}
    - {name: Warm, type: boolean, jsonPath: .spec.warm, priority: 1}
)";

struct Session {
  template <class T>
  T run(Task<T> task) {
    return loop.run(std::move(task));
  }

  /// With one Pool, "p", of size 2.
  ResourceClient<DynamicObject> pools() {
    run(apply_manifest(client, {from_yaml<DynamicObject>(pool_definition)}));
    auto made = client.dynamic({"clients.example.com", "v1", "Pool", "pools"}, space);
    run(made.create(from_yaml<DynamicObject>(
        "{apiVersion: clients.example.com/v1, kind: Pool, metadata: {name: p}, spec: {size: 2}}")));
    return made;
  }

  test::ControlPlane& plane = test::shared_control_plane();
  std::string space = plane.fresh_namespace();
  test::SocketLoop loop;
  Client client{loop.loop(), parse_kubeconfig(test::read_file(plane.kubeconfig()))};
  ResourceClient<Secret> secrets = client.core_v1().secrets(space);
  ResourceClient<Pod> pods = client.core_v1().pods(space);
  ResourceClient<Deployment> deployments = client.apps_v1().deployments(space);
};

PodSpec idle_pod() { return {.containers = {{.name = "main", .image = "none"}}}; }

Deployment blog() {
  return {.metadata = {.name = "blog"},
          .spec = {.replicas = 2,
                   .selector = {{.match_labels = {{"app", "blog"}}}},
                   .template_ = {.metadata = {.labels = {{"app", "blog"}}}, .spec = idle_pod()}}};
}

TEST_CASE("the clientset view names each resource by group, version and plural", "[clients]") {
  Session session;
  session.run(session.deployments.create(blog()));
  CHECK(session.plane.kubectl({"-n", session.space, "get", "deploy", "-o", "name"}) ==
        "deployment.apps/blog\n");
  CHECK(session.run(session.client.core_v1().namespaces().find(session.space)) != nullptr);
  CHECK(session.client.core_v1().config_maps().resource().kind == "ConfigMap");
  CHECK(session.client.core_v1().endpoints().resource().kind == "Endpoints");
  CHECK(session.client.networking_v1().network_policies().resource().kind == "NetworkPolicy");
  CHECK(session.client.networking_v1().ip_addresses().resource().kind == "IPAddress");
  CHECK(session.client.networking_v1().service_cidrs().resource().kind == "ServiceCIDR");
}

TEST_CASE("a table has the server's columns, and the rows of every page", "[clients]") {
  Session session;
  for (const char* name : {"a", "b", "c"}) {
    session.run(session.secrets.create({.metadata = {.name = name}, .data = {{"k", "v"}}}));
  }
  const Table table = session.run(TableClient(session.secrets).list({.page_size = 2}));
  REQUIRE(table.rows.size() == 3);
  CHECK(table.columns.at(0).format == "name");
  CHECK(table.rows[2].cells.at(0) == "c");
  CHECK(table.rows[2].cells.at(table.column_index("Data")) == 1);
  CHECK(table.rows[2].object.metadata.namespace_ == session.space);
  CHECK(table.rows[2].object.content.empty());

  const auto object_with = [&](RowObject how_much) {
    return session.run(TableClient(session.secrets, how_much).get("a")).rows.at(0).object;
  };
  CHECK(object_with(RowObject::whole).content.contains("data"));
  CHECK(object_with(RowObject::none) == DynamicObject{});
  CHECK_THROWS_AS(session.run(TableClient(session.secrets).get("absent")), ApiError);
}

TEST_CASE("each event of a table watch has a custom kind's typed columns", "[clients]") {
  Session session;
  const auto pools = session.pools();
  const TableClient tables(pools);
  const Table listed = session.run(tables.list());
  CHECK(listed.columns.at(listed.column_index("Size")).type == "integer");
  CHECK(listed.columns.at(listed.column_index("Warm")).priority == 1);
  CHECK(listed.rows.at(0).cells == std::vector<Json>{Json("p"), Json(2), Json()});

  TableWatch watch =
      session.run(tables.watch({.resource_version = listed.metadata.resource_version}));
  session.run(pools.patch("p", Patch::merge(parse_json(R"({"spec":{"warm":true}})"))));
  session.run(pools.remove("p"));
  for (const WatchEventType type : {WatchEventType::modified, WatchEventType::deleted}) {
    const TableEvent event = session.run(watch.next()).value();
    CHECK(event.type == type);
    CHECK(event.table.columns == listed.columns);
    CHECK(event.table.rows.at(0).cells == std::vector<Json>{Json("p"), Json(2), Json(true)});
  }
}

TEST_CASE("built-in and custom kinds are scaled alike, also to zero", "[clients]") {
  Session session;
  session.run(session.deployments.create(blog()));
  const auto pools = session.pools();
  for (const auto& [scales, name] :
       {std::pair(ScaleClient(session.deployments), "blog"), std::pair(ScaleClient(pools), "p")}) {
    ScaleClient::Scale scale = session.run(scales.get(name));
    CHECK(scale.spec.replicas == 2);
    scale.spec.replicas = 0;
    CHECK(session.run(scales.update(scale)).spec.replicas == 0);
    CHECK(session.run(scales.set_replicas(name, 5)).spec.replicas == 5);
    CHECK_THROWS_WITH(session.run(scales.update(scale)), mentions("409 Conflict"));
    CHECK(session.run(scales.set_replicas(name, 0, {.dry_run = true})).spec.replicas == 0);
    CHECK_THROWS_AS(scales.set_replicas(name, -1), InvalidArgument);
  }
  CHECK(session.run(session.deployments.get("blog")).spec.replicas == 5);
  CHECK(session.run(pools.get("p")).content.at("spec").at("size") == 5);
  CHECK_THROWS_WITH(session.run(ScaleClient(session.secrets).get("a")), mentions("404"));
}

TEST_CASE("a Pod is bound and evicted through its subresources", "[clients]") {
  Session session;
  session.run(session.pods.create({.metadata = {.name = "a"}, .spec = idle_pod()}));
  const Binding binding{.metadata = {.name = "a"}, .target = {.kind = "Node", .name = "n1"}};
  CHECK(session.run(session.pods.create_subresource<Status>("a", "binding", binding)).status ==
        "Success");
  CHECK(session.run(session.pods.get("a")).spec.node_name == "n1");

  const api::policy::v1::Eviction eviction{.metadata = {.name = "a"}};
  CHECK(session.run(session.pods.create_subresource<Status>("a", "eviction", eviction)).status ==
        "Success");
  CHECK(session.run(session.pods.get("a")).metadata.deletion_timestamp);
}

TEST_CASE("a requested token logs in as its service account", "[clients]") {
  using api::authentication::v1::TokenRequest;
  Session session;
  const auto accounts = session.client.core_v1().service_accounts(session.space);
  session.run(accounts.create({.metadata = {.name = "robot"}}));
  const auto issued = session.run(accounts.create_subresource<TokenRequest>(
      "robot", "token", TokenRequest{.spec = {.expiration_seconds = 600}}));
  const auto review = session.run(session.client.authentication_v1().token_reviews().create(
      {.spec = {.token = issued.status.token}}));
  CHECK(review.status.user.username == "system:serviceaccount:" + session.space + ":robot");
}

TEST_CASE("the metadata client reads, watches and changes an object without its data",
          "[clients]") {
  Session session;
  const bool protobuf = GENERATE(false, true);
  const Client client(session.loop.loop(),
                      parse_kubeconfig(test::read_file(session.plane.kubeconfig())),
                      {.protobuf = protobuf});
  const auto slim = client.metadata(resource_of<Secret>(), session.space);
  const Secret secret =
      session.run(session.secrets.create({.metadata = {.name = "a"}, .data = {{"k", "v"}}}));
  const auto listed = session.run(slim.list());
  CHECK(listed.items.at(0).metadata.uid == secret.metadata.uid);
  auto watch = session.run(slim.watch({.resource_version = listed.metadata.resource_version}));

  const PartialObjectMetadata before = session.run(slim.get("a"));
  PartialObjectMetadata after = before;
  after.metadata.labels["seen"] = "yes";
  session.run(slim.update(before, after));
  CHECK(session.run(watch.next()).value().object.metadata.labels == after.metadata.labels);
  CHECK(session.run(session.secrets.get("a")).data == secret.data);
  CHECK(session.run(slim.remove("a")).uid == secret.metadata.uid);
  CHECK(session.run(watch.next()).value().type == WatchEventType::deleted);
}

Task<> add_a_mark(ResourceClient<Secret> secrets, int& attempts) {
  return retry_on_conflict(
      [secrets = std::move(secrets), &attempts]() -> Task<> {
        ++attempts;
        Secret secret = co_await secrets.get("tally");
        secret.data["marks"] += '|';
        co_await secrets.update(secret);
      },
      {.attempts = 100});
}

TEST_CASE("rivals that retry on conflict lose no update", "[clients]") {
  Session session;
  session.run(session.secrets.create({.metadata = {.name = "tally"}}));
  int attempts = 0;
  std::vector<Task<>> rivals(8);
  for (Task<>& rival : rivals) rival = add_a_mark(session.secrets, attempts);
  session.run(run_all(std::move(rivals)));
  CHECK(session.run(session.secrets.get("tally")).data.at("marks") == "||||||||");
  CHECK(attempts > 8);
}

Task<> make_available(ResourceClient<Deployment> deployments) {
  Deployment deployment = co_await deployments.create(blog());
  deployment.status.conditions = {{.type = "Available", .status = "True"}};
  deployment.status.observed_generation = deployment.metadata.generation;
  co_await deployments.update_status(deployment);
}

TEST_CASE("a wait sees an object come, meet a condition and go", "[clients]") {
  Session session;
  const auto& deployments = session.deployments;
  {
    const auto writer = session.loop.spawn(make_available(deployments));
    CHECK(session.run(wait_for_condition(deployments, "blog", "Available", patience))
              ->status.observed_generation == 1);
  }
  const auto has_two = [](const Deployment& seen) { return seen.spec.replicas == 2; };
  CHECK(session.run(wait_until(deployments, "blog", has_two, patience))->metadata.name == "blog");
  CHECK_THROWS_AS(session.run(wait_until_gone(deployments, "blog", 100ms)), TimeoutError);

  // The garbage collector has to remove a finalizer first.
  const auto removal =
      session.run(deployments.remove("blog", {.propagation = Propagation::foreground}));
  session.run(wait_until_gone(deployments, "blog", patience, removal.uid));
  CHECK(session.run(deployments.find("blog")) == nullptr);
}

}  // namespace
}  // namespace kubeloop::more_clients_test
