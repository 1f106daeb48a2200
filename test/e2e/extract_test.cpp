#include <kubeloop/api/apps/v1.hpp>
#include <kubeloop/client/apply_manifest.hpp>
#include <kubeloop/config/kubeconfig.hpp>
#include <kubeloop/loop/loop_thread.hpp>
#include <kubeloop/object/codec.hpp>
#include <kubeloop/object/crd.hpp>

#include "support/catch.hpp"
#include "support/control_plane.hpp"
#include "support/paths.hpp"
#include "support/widget.hpp"

namespace kubeloop::extract_e2e_test {
namespace {

using api::apps::v1::Deployment;
using api::apps::v1::DeploymentSpec;
using test::Widget;

struct Session {
  LoopThread thread;
  Client client{thread.loop(),
                parse_kubeconfig(test::read_file(test::shared_control_plane().kubeconfig()))};

  Session() {
    thread.run(apply_manifest(
        client,
        {from_yaml<DynamicObject>("{apiVersion: v1, kind: Namespace, metadata: {name: extract}}"),
         crd_for<Widget>()}));
  }
};

Json fields_owned_by(const ObjectMeta& metadata, std::string_view manager) {
  for (const ManagedFieldsEntry& entry : metadata.managed_fields) {
    if (entry.manager == manager && entry.fields_v1) return entry.fields_v1->parse();
  }
  FAIL(manager << " owns nothing");
  return {};
}

TEST_CASE("an extracted Deployment applies again with the same fields", "[extract]") {
  Session session;
  const auto deployments = session.client.resource<Deployment>("extract");
  const Deployment first = session.thread.run(deployments.apply(
      from_yaml<Deployment>(R"(
        metadata: {name: web, finalizers: [example.com/keep]}
        spec:
          selector: {matchLabels: {app: web}}
          template:
            metadata: {labels: {app: web}}
            spec:
              volumes: [{name: scratch, emptyDir: {}}]
              containers: [{name: web, image: one, ports: [{containerPort: 80}]}])"),
      {.field_manager = "me", .zeros = {{&Deployment::spec, &DeploymentSpec::paused}}}));
  const Deployment shared = session.thread.run(deployments.apply(from_yaml<Deployment>(R"(
        metadata: {name: web}
        spec:
          replicas: 4
          template:
            spec:
              volumes: [{name: scratch, emptyDir: {medium: Memory}}]
              containers: [{name: side, image: side}])"),
                                                                 {.field_manager = "you"}));
  const Json owned = fields_owned_by(first.metadata, "me");
  REQUIRE(owned.at("f:spec").as_object().contains("f:paused"));

  auto part = extract(shared, "me");
  part->spec.template_.spec.containers.at(0).image = "two";
  const Deployment changed = session.thread.run(deployments.apply(part));
  CHECK(changed.spec.template_.spec.containers.at(0).image == "two");
  CHECK(changed.spec.template_.spec.containers.size() == 2);
  CHECK(fields_owned_by(changed.metadata, "me") == owned);

  const auto dynamic = session.client.dynamic(resource_of<Deployment>(), "extract");
  const DynamicObject again = session.thread.run(dynamic.apply(extract(to_dynamic(changed), "me")));
  CHECK(again.metadata.generation == changed.metadata.generation);
  CHECK(fields_owned_by(again.metadata, "me") == owned);
}

TEST_CASE("an extracted struct of one's own claims no plain member", "[extract]") {
  Session session;
  const auto dynamic = session.client.dynamic(resource_of<Widget>(), "extract");
  const auto widgets = session.client.resource<Widget>("extract");
  const auto widget = [](const std::string& content) {
    return from_yaml<DynamicObject>("{metadata: {name: one}, " + content + "}");
  };
  session.thread.run(dynamic.apply(widget("spec: {color: red}"), {.field_manager = "me"}));
  session.thread.run(dynamic.apply(widget("spec: {size: 5}"), {.field_manager = "you"}));
  session.thread.run(dynamic.apply_status(widget("status: {ready: 2}"), {.field_manager = "you"}));

  auto spec = extract(session.thread.run(widgets.get("one")), "me");
  spec->spec.color = "blue";
  auto status = extract(session.thread.run(widgets.apply(spec)), "me", "status");
  status->status.note = "seen";
  const Widget result = session.thread.run(widgets.apply_status(status));
  CHECK(result.spec == test::WidgetSpec{.color = "blue", .size = 5});
  CHECK(result.status == test::WidgetStatus{.ready = 2, .note = "seen"});
}

}  // namespace
}  // namespace kubeloop::extract_e2e_test
