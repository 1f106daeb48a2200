// A cluster that release 0.1.0 has operated, as the files in written_by_0.1.0 record it.
#include <kubeloop/object/codec.hpp>
#include <kubeloop/object/crd.hpp>
#include <kubeloop/object/manifest.hpp>
#include <kubeloop/object/owners.hpp>

#include <boost/algorithm/string/replace.hpp>

#include "e2e/installed_sample.hpp"
#include "e2e/stage.hpp"
#include "support/catch.hpp"
#include "support/paths.hpp"
#include "website/website.hpp"

namespace kubeloop::test::upgrade_test {
namespace {

using api::apps::v1::Deployment;
using api::core::v1::ConfigMap;
using api::core::v1::Service;

std::string recorded(const std::string& file) {
  return read_file(source_path("test/e2e/written_by_0.1.0") / file);
}

/// Stores the recorded objects with their statuses and managers. Only their UIDs and times of
/// creation are new. An owner must come before its children.
void restore(Stage& stage, const std::string& file, const std::vector<ApiResource>& kinds) {
  std::map<std::string, std::string> new_uids;
  for (const DynamicObject& object : parse_manifest(recorded(file))) {
    const auto kind = std::ranges::find(kinds, object.kind, &ApiResource::kind);
    REQUIRE(kind != kinds.end());
    std::string text = write_json(to_json(object));
    for (const auto& [old, fresh] : new_uids) boost::replace_all(text, old, fresh);
    Json json = parse_json(text);
    JsonObject& metadata = json.at("metadata").as_object();
    const JsonObject managers{{"managedFields", metadata.at("managedFields")}};
    for (const char* name : {"uid", "managedFields"}) metadata.erase(name);

    const std::string& name = object.metadata.name;
    stage.create(*kind, name, write_json(json));
    new_uids[object.metadata.uid] = stage.at(*kind, name, "/metadata/uid").as_string();
    if (const Json* status = object.find({"status"})) {
      stage.merge_status(*kind, name, write_json(*status));
    }
    stage.patch(*kind, name, Patch::merge(JsonObject{{"metadata", managers}}));
    REQUIRE(stage.at(*kind, name, "/metadata/managedFields").as_array().size() ==
            object.metadata.managed_fields.size());
  }
}

/// Those that have applied the object, as "a b ".
std::string appliers_of(Stage& stage, const ApiResource& kind, const std::string& name) {
  std::string text;
  for (const auto& entry :
       from_json<ObjectMeta>(stage.at(kind, name, "/metadata")).managed_fields) {
    if (entry.operation == "Apply") text += entry.manager + ' ';
  }
  return text;
}

TEST_CASE("the website sample is upgraded from 0.1.0, and rolls no Pod", "[upgrade]") {
  const ControlPlane plane;
  const auto installed = [&plane] {
    const std::string kinds = "crd,sa,clusterroles,clusterrolebindings,roles,rolebindings,deploy";
    std::string names = plane.kubectl({"get", "--all-namespaces", "-o", "name", kinds});
    for (const std::string added : {"viewer", "editor"}) {
      boost::replace_all(
          names, "clusterrole.rbac.authorization.k8s.io/website:website-system:" + added + '\n',
          "");
    }
    return names;
  };
  plane.kubectl({"apply", "-f", "-"}, recorded("website_manifests.yaml"));
  plane.kubectl({"wait", "--for=condition=Established", "--timeout=2m", "crd", "--all"});
  plane.kubectl({"create", "-f", "-"}, recorded("website_lease.yaml"));
  Stage stage(plane, "default");
  const ApiResource sites = resource_of<website::Website>();
  const ApiResource deployments = resource_of<Deployment>();
  const ApiResource pages = resource_of<ConfigMap>();
  restore(stage, "websites.yaml", {sites, deployments, pages, resource_of<Service>()});
  const Json before = stage.at(deployments, "blog");
  const std::string names = installed();
  // The new release never applies this page, and must still know it for its own.
  stage.merge(sites, "shop", "spec: {page: null}");

  InstalledSample sample(plane, "website");
  CHECK(installed() == names);
  const Process& process = sample.start();
  const auto comes_true = [&](const std::function<bool()>& condition) {
    const bool held = eventually(condition);
    INFO(process.err());
    CHECK(held);
  };
  comes_true([&] { return appliers_of(stage, deployments, "blog") == "website/website "; });
  CHECK(appliers_of(stage, pages, "blog") == "website/website ");
  CHECK(appliers_of(stage, resource_of<Service>(), "blog") == "website/website ");
  CHECK(sample.lease_holder() != "");
  CHECK(plane.kubectl({"-n", "website-system", "get", "leases", "-o", "name"}) ==
        "lease.coordination.k8s.io/website\n");
  comes_true([&] { return !stage.has(pages, "shop"); });
  CHECK(stage.at(deployments, "shop", "/spec/template/spec/volumes").is_null());

  stage.merge_status(deployments, "blog",
                     "{observedGeneration: 1, replicas: 2, updatedReplicas: 2, readyReplicas: 2, "
                     "availableReplicas: 2}");
  comes_true([&] { return stage.at(sites, "blog", "/status/conditions/0/status") == "True"; });
  CHECK(stage.at(sites, "blog", "/status/readyReplicas") == 2);
  CHECK(stage.at(deployments, "blog", "/metadata/generation") == 1);
  CHECK(stage.at(deployments, "blog", "/spec") == before.at("spec"));

  stage.merge(sites, "blog", "spec: {page: null}");
  comes_true([&] { return !stage.has(pages, "blog"); });
  CHECK(stage.at(deployments, "blog", "/spec/template/spec/volumes").is_null());
  comes_true([&] { return stage.at(sites, "blog", "/status/observedGeneration") == 2; });
}

TEST_CASE("what 0.1.0 created, applied in each way and finalized is still the controller's",
          "[upgrade]") {
  Stage stage(GENERATE(Server::real, Server::fake));
  const ApiResource widgets = resource_of<Widget>();
  const ApiResource maps = resource_of<ConfigMap>();
  stage.install(crd_for<Widget>());
  restore(stage, "widgets.yaml", {widgets, maps});
  const Script<> script{
      .setup =
          [](WidgetSetup& setup) {
            setup.owns<ConfigMap>();
            setup.finalizer("test.example.com/clean-up");
          },
      .reconcile = [](const Widget& object, WidgetContext& context) -> Task<Result> {
        ConfigMap map{.metadata = {.name = "created"}, .data = object.spec.settings};
        co_await context.apply_owned(map);
        map.metadata.name = "unowned";
        co_await context.apply(map);
        map.metadata.name = "through-client";
        co_await context.client().resource<ConfigMap>(object.metadata.namespace_).apply(map);
        map.metadata.name = "shared";
        map.metadata.namespace_ = object.metadata.namespace_;
        add_owner(map.metadata, object);
        co_await context.apply(map);
        context.status().note.clear();
        co_return Result::done();
      },
      .finalize = [](const Widget&, WidgetContext&) -> Task<Finalization> {
        co_return Finalization::release();
      }};
  stage.merge(widgets, "w", "spec: {settings: {old: null}}");
  StagedOperator running(stage, "widgets", script);
  CHECK(running.reconcile("w") == "");
  for (const char* name : {"created", "unowned", "through-client", "shared"}) {
    CAPTURE(name);
    CHECK(stage.at(maps, name, "/data") == parse_yaml("kept: a"));
    CHECK(appliers_of(stage, maps, name) == "widgets/widget ");
  }
  CHECK(eventually([&] { return stage.at(widgets, "w", "/status/note") != "from 0.1.0"; }));
  CHECK(stage.at(widgets, "w", "/metadata/finalizers") ==
        parse_yaml("[test.example.com/clean-up]"));
  stage.remove(widgets, "w");
  CHECK(eventually([&] { return !stage.has(widgets, "w"); }));
}

}  // namespace
}  // namespace kubeloop::test::upgrade_test
