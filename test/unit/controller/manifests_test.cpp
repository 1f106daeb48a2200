#include <kubeloop/api/apps/v1.hpp>
#include <kubeloop/api/rbac/v1.hpp>
#include <kubeloop/manager/manifests.hpp>
#include <kubeloop/object/manifest.hpp>

#include "command/command_line.hpp"
#include "manager/stopping.hpp"
#include "support/catch.hpp"
#include "support/scripted_reconciler.hpp"

namespace kubeloop::test::manifests_test {
namespace {

using api::apps::v1::Deployment;
using api::core::v1::ConfigMap;
using api::core::v1::Secret;
using Objects = std::vector<DynamicObject>;
using Words = std::vector<std::string>;

Objects manifests(ManagerOptions options = {.name = "shop", .leader_elect = true},
                  InstallOptions install = {.image = "shop:1"},
                  std::function<void(WidgetSetup&)> setup = {}) {
  Manager manager(std::move(options));
  manager.installs<Widget>();
  manager.add<ScriptedReconciler<>>(Script<>{.setup = std::move(setup)});
  return manifests_for(manager, std::move(install));
}

/// As `shop ARGUMENTS` would print them. The operator has flags of its own.
Objects manifests_after(std::vector<const char*> words) {
  words.insert(words.begin(), "/usr/bin/shop");
  std::string image;
  std::string motto;
  const auto flags = [&](Flags& own) {
    own.add("--image", image, "");
    own.add("--motto", motto, "");
  };
  const auto invocation = std::get<detail::Invocation>(
      detail::parse_command_line(static_cast<int>(words.size()), words.data(), {.flags = flags}));
  return manifests(invocation.manager, invocation.install);
}

std::string listing(const Objects& objects) {
  std::string text;
  for (const DynamicObject& object : objects) {
    text += object.kind + ' ' + key_of(object).to_string() + '\n';
  }
  return text;
}

bool is_for_users(const DynamicObject& role) {
  return role.metadata.name.ends_with(":viewer") || role.metadata.name.ends_with(":editor") ||
         role.metadata.name.ends_with(":metrics-reader");
}

Json object_in(const Objects& objects, const std::string& kind, const std::string& name) {
  const auto found = std::ranges::find_if(objects, [&](const DynamicObject& object) {
    return object.kind == kind && object.metadata.name == name;
  });
  return found == objects.end() ? Json() : to_json(*found);
}

/// One line for each of the operator's rules, as "NAMESPACE: RESOURCES: VERBS (NAMES)".
std::string rules(const Objects& objects) {
  const auto joined = [](const Words& words) {
    std::string text;
    for (const std::string& word : words) text += (text.empty() ? "" : " ") + word;
    return text;
  };
  std::string text;
  for (const DynamicObject& object : objects) {
    if (!object.kind.ends_with("Role") || is_for_users(object)) continue;
    for (const auto& rule :
         from_json<std::vector<api::rbac::v1::PolicyRule>>(object.content.at("rules"))) {
      text += (object.kind == "Role" ? object.metadata.namespace_ : "cluster") + ": " +
              joined(rule.resources) + ": " + joined(rule.verbs) +
              (rule.resource_names.empty() ? "" : " (" + joined(rule.resource_names) + ')') + '\n';
    }
  }
  return text;
}

Deployment deployment_in(const Objects& objects) {
  const auto found = std::ranges::find(objects, "Deployment", &DynamicObject::kind);
  REQUIRE(found != objects.end());
  return from_dynamic<Deployment>(*found);
}

api::core::v1::Container container_in(const Objects& objects) {
  return deployment_in(objects).spec.template_.spec.containers.at(0);
}

TEST_CASE("manifests come in an order that applies in one go", "[manifests]") {
  const Objects objects = manifests();
  CHECK(listing(objects) ==
        "Namespace shop-system\n"
        "CustomResourceDefinition widgets.test.example.com\n"
        "ClusterRole shop:shop-system:viewer\n"
        "ClusterRole shop:shop-system:editor\n"
        "ServiceAccount shop-system/shop\n"
        "ClusterRole shop:shop-system\n"
        "ClusterRoleBinding shop:shop-system\n"
        "Role shop-system/shop:shop-system\n"
        "RoleBinding shop-system/shop:shop-system\n"
        "Deployment shop-system/shop\n");
  CHECK(objects == manifests());
}

TEST_CASE("manifests leave alone what others manage", "[manifests]") {
  const auto install = [](InstallOptions options) {
    options.image = "shop:1";
    return manifests({.name = "shop"}, std::move(options));
  };
  CHECK(install({}).at(0).metadata.labels.at("pod-security.kubernetes.io/enforce") == "restricted");
  CHECK(install({.namespace_ = "shop-system"}) == install({}));
  CHECK_THAT(listing(install({.namespace_ = "tools"})), !mentions("Namespace"));
  CHECK(install({.namespace_ = "tools", .create_namespace = true}).at(0).metadata ==
        ObjectMeta{.name = "tools"});
  CHECK_THAT(listing(install({.namespace_ = "kube-system", .create_namespace = true})),
             !mentions("Namespace"));
  CHECK_THAT(listing(install({.create_namespace = false})), !mentions("Namespace"));
  CHECK_THAT(listing(install({.skip_crds = {"widgets.test.example.com"}})), !mentions("widgets"));
}

TEST_CASE("a Namespace is printed if it is the default one, or a flag asks", "[manifests]") {
  const auto first_kind = [](std::vector<const char*> flags) {
    flags.insert(flags.begin(), {"manifests", "--image=shop"});
    return manifests_after(std::move(flags)).at(0).kind;
  };
  CHECK(first_kind({}) == "Namespace");
  CHECK(first_kind({"--create-namespace=false"}) == "CustomResourceDefinition");
  CHECK(first_kind({"--namespace=tools"}) == "CustomResourceDefinition");
  CHECK(first_kind({"--namespace=tools", "--create-namespace"}) == "Namespace");
}

TEST_CASE("roles grant what setup declares, where it is needed, and no more", "[manifests]") {
  const auto setup = [](WidgetSetup& declare) {
    declare.owns<ConfigMap>();
    declare.reads<Secret>({.namespaces = {"vault"}});
    declare.reads_live<api::core::v1::Node>();
    declare.permits({.resource = "pods/eviction", .verbs = {"create"}, .own_namespace = true});
    declare.finalizer("example.com/f");
    declare.records_events();
  };
  CHECK(rules(manifests({.name = "shop", .namespaces = {"web"}, .leader_elect = true},
                        {.image = "shop:1", .namespace_ = "tools"}, setup)) ==
        "cluster: nodes: get list\n"
        "tools: pods/eviction: create\n"
        "tools: leases: create\n"
        "tools: leases: get update watch (shop)\n"
        "vault: secrets: get list watch\n"
        "web: configmaps: create delete get list patch update watch\n"
        "web: events: create patch\n"
        "web: widgets: get list patch watch\n"
        "web: widgets/finalizers: update\n"
        "web: widgets/status: patch\n"
        // Bound in "web" alone, by the RoleBinding that outlasts that namespace's Roles.
        "cluster: configmaps: create delete get list patch update watch\n"
        "cluster: events: create patch\n"
        "cluster: rolebindings: get patch (shop:tools:finalizers)\n"
        "cluster: widgets: get list patch watch\n"
        "cluster: widgets/finalizers: update\n"
        "cluster: widgets/status: patch\n");
}

TEST_CASE("an operator that keeps to namespaces gets nothing across the cluster", "[manifests]") {
  CHECK_THAT(listing(manifests({.name = "shop", .namespaces = {"db", "web"}},
                               {.image = "shop:1", .skip_crds = {"widgets.test.example.com"}})),
             !mentions("Cluster") && mentions("RoleBinding db/") && mentions("RoleBinding web/"));
}

TEST_CASE("rights to finalize are bound once more, in each namespace but the operator's own",
          "[manifests]") {
  const auto setup = [](WidgetSetup& declare) { declare.finalizer("example.com/f"); };
  const Objects objects =
      manifests({.name = "shop", .namespaces = {"shop-system", "web"}}, {.image = "shop:1"}, setup);
  CHECK_THAT(listing(objects), mentions("Role web/shop:shop-system\n"
                                        "RoleBinding web/shop:shop-system\n"
                                        "ClusterRole shop:shop-system:finalizers:web\n"
                                        "RoleBinding web/shop:shop-system:finalizers\n"
                                        "Deployment") &&
                                   !mentions("ClusterRoleBinding"));
  CHECK_THAT(listing(manifests({.name = "shop"}, {.image = "shop:1"}, setup)),
             !mentions("finalizers"));
}

TEST_CASE("a Pod gets longer to stop than the operator gives itself", "[manifests]") {
  ManagerOptions options{.name = "shop", .leader_elect = GENERATE(false, true)};
  options.shutdown_grace = std::chrono::milliseconds(GENERATE(0, 1500, 600'000));
  const auto pod = deployment_in(manifests(options)).spec.template_.spec;
  CHECK(std::chrono::seconds(pod.termination_grace_period_seconds.value_or(0)) >
        detail::time_to_stop(options));
}

TEST_CASE("joining rules widens none, and drops those that another covers", "[manifests]") {
  const auto setup = [](WidgetSetup& declare) {
    declare.permits({.resource = "secrets", .verbs = {"get"}, .names = {"a", "b"}});
    declare.permits({.resource = "secrets", .verbs = {"delete"}, .names = {"a"}});
    declare.permits({.resource = "pods", .verbs = {"get"}, .names = {"a"}});
    declare.permits({.resource = "pods", .verbs = {"get"}});
    declare.permits({.resource = "pods", .verbs = {"get", "list"}, .namespaces = {"web"}});
    declare.permits({.resource = "services", .verbs = {"get"}});
  };
  CHECK(rules(manifests({.name = "shop"}, {.image = "shop:1"}, setup)) ==
        "cluster: events: create patch\n"
        "cluster: pods services: get\n"
        "cluster: secrets: delete (a)\n"
        "cluster: secrets: get (a b)\n"
        "cluster: widgets: get list watch\n"
        "cluster: widgets/status: patch\n"
        "web: pods: list\n");
}

TEST_CASE("the container gets the flags that were given, and elects a leader", "[manifests]") {
  const Objects objects = manifests_after(
      {"--image=nginx", "--kubeconfig=mine", "manifests", "--image=shop:2", "--replicas=2",
       "--memory=1Gi", "--cpu=2", "--watch-namespace=a,b", "--health-probe-bind-address=:9440",
       "--metrics-bind-address=:8080", "--metrics-secure=false", "--motto", ""});
  const auto container = container_in(objects);
  CHECK(container.image == "shop:2");
  CHECK(container.args == Words{"--watch-namespace=a", "--watch-namespace=b",
                                "--health-probe-bind-address=:9440", "--metrics-bind-address=:8080",
                                "--metrics-secure=false", "--image=nginx", "--motto", "",
                                "--leader-elect", "--operator-name=shop"});
  CHECK(container.ports.at(0).container_port == 9440);
  CHECK(container.readiness_probe->http_get->port == IntOrString(container.ports.at(0).name));
  CHECK(container.ports.at(1).container_port == 8080);
  CHECK(container.resources.limits == std::map<std::string, Quantity>{{"memory", "1Gi"}});
  CHECK(container.resources.requests.at("cpu") == Quantity("2"));
  CHECK(deployment_in(objects).spec.replicas == 2);
  CHECK(deployment_in(objects).spec.template_.spec.termination_grace_period_seconds == 35);
}

TEST_CASE("without an election, the old Pod stops before the new one starts", "[manifests]") {
  const Objects objects = manifests_after({"manifests", "--image=shop", "--leader-elect=false"});
  CHECK(deployment_in(objects).spec.strategy.type == "Recreate");
  CHECK(container_in(objects).args == Words{"--leader-elect=false", "--operator-name=shop"});
  CHECK_THAT(rules(objects), !mentions("leases"));
}

TEST_CASE("secure metrics get their reviews and their certificate", "[manifests]") {
  const Objects objects = manifests_after(
      {"manifests", "--image=shop", "--metrics-bind-address=:8443", "--metrics-cert-path=/tls"});
  CHECK_THAT(rules(objects), mentions("cluster: tokenreviews: create\n") &&
                                 mentions("cluster: subjectaccessreviews: create\n"));
  CHECK(container_in(objects).volume_mounts.at(0).mount_path == "/tls");
  CHECK(deployment_in(objects).spec.template_.spec.volumes.at(0).secret->secret_name ==
        "shop-metrics-tls");
}

TEST_CASE("several replicas get a budget, and are spread over nodes and zones", "[manifests]") {
  CHECK_THAT(listing(manifests()), !mentions("PodDisruptionBudget"));
  const Objects objects = manifests_after({"manifests", "--image=shop", "--replicas=3"});
  const Json spec = object_in(objects, "Deployment", "shop").at("spec");
  Json budget = parse_yaml("{maxUnavailable: 1, unhealthyPodEvictionPolicy: AlwaysAllow}");
  budget.as_object()["selector"] = spec.at("selector");
  CHECK(object_in(objects, "PodDisruptionBudget", "shop").at("spec") == budget);
  const Json& nodes = spec.at_pointer("/template/spec/topologySpreadConstraints/0");
  CHECK(nodes.at("topologyKey") == "kubernetes.io/hostname");
  CHECK(nodes.at("whenUnsatisfiable") == "ScheduleAnyway");
  CHECK(nodes.at("labelSelector") == spec.at("selector"));
  const Json& zones = spec.at_pointer(
      "/template/spec/affinity/podAntiAffinity/preferredDuringSchedulingIgnoredDuringExecution/0/"
      "podAffinityTerm");
  CHECK(zones.at("topologyKey") == "topology.kubernetes.io/zone");
  CHECK(zones.at("labelSelector") == spec.at("selector"));
}

TEST_CASE("metrics that a scraper can reach get a Service, whatever the name", "[manifests]") {
  const auto with_metrics = [](std::string name, const char* address) {
    return manifests({.name = std::move(name), .observe = {.metrics_address = address}},
                     {.image = "shop:1", .namespace_ = "tools"});
  };
  const Objects objects = with_metrics("shop", ":8443");
  CHECK(object_in(objects, "Service", "shop-metrics").at_pointer("/spec/ports") ==
        parse_yaml("[{name: metrics, port: 8443, targetPort: metrics}]"));
  CHECK(object_in(objects, "ClusterRole", "shop:tools:metrics-reader").at("rules") ==
        parse_yaml("[{nonResourceURLs: [/metrics], verbs: [get]}]"));
  CHECK_THAT(listing(with_metrics("shop", "127.0.0.1:8443")), !mentions("metrics"));
  CHECK_THAT(listing(with_metrics("7shop", ":8443")), mentions("Service tools/metrics-7shop\n"));
  CHECK_THAT(listing(with_metrics(std::string(54, 'a') + "-shop", ":8443")),
             mentions("Service tools/metrics-" + std::string(54, 'a') + '\n'));
}

TEST_CASE("the roles for users widen Kubernetes' own only on request", "[manifests]") {
  const Objects objects = manifests();
  CHECK(object_in(objects, "ClusterRole", "shop:shop-system:viewer").at("rules") ==
        parse_yaml(
            "[{apiGroups: [test.example.com], resources: [widgets], verbs: [get, list, watch]}]"));
  const auto editor_in = [](const Objects& all) {
    return write_json(object_in(all, "ClusterRole", "shop:shop-system:editor"));
  };
  CHECK_THAT(editor_in(objects), mentions("delete") && !mentions("status") && !mentions("aggreg"));
  CHECK_THAT(editor_in(manifests_after({"manifests", "--image=shop", "--aggregate-roles"})),
             mentions(R"("rbac.authorization.k8s.io/aggregate-to-edit":"true")"));
}

TEST_CASE("an argument stays text, for YAML and for the kubelet", "[manifests]") {
  Words given{"no", "1e3", "a: b #c", "x\n---\nkind: Secret\n", "*all", " é ", "$(HOME)$$"};
  std::string text;
  const Objects objects =
      manifests({.name = "true"}, {.image = "1:20", .namespace_ = "123", .args = given});
  for (const DynamicObject& object : objects) text += "---\n" + to_yaml(object);
  CHECK(parse_manifest(text) == objects);
  given.back() = "$$(HOME)$$$$";
  CHECK(container_in(objects).args == given);
}

TEST_CASE("images are what a container runtime takes", "[manifests]") {
  const auto with_image = [](const std::string& image) {
    return container_in(manifests({.name = "shop"}, {.image = image})).image;
  };
  const std::string digest = "@sha256:" + std::string(64, 'a');
  for (const std::string& image :
       Words{"shop", "a/b/c_d__e--f.g:V1.0_rc-1", "localhost:5000/shop", "Example.com/shop:1",
             "[::1]:5000/shop", "shop" + digest, "example.com:1/shop:1" + digest}) {
    CHECK(with_image(image) == image);
  }
  const auto [image, cause] = GENERATE(table<const char*, const char*>({
      {"", "it is empty"},
      {"https://example.com/shop", "scheme"},
      {"example.com/Shop", R"(repository "Shop" must be lower-case)"},
      {"example.com//shop", "repository"},
      {"example.com/", "repository"},
      {"shop ", "repository"},
      {"a..b", "repository"},
      {"shop:", "its tag"},
      {"shop:-1", "its tag"},
      {"shop:1.0+build", R"(its tag "1.0+build")"},
      {"shop:1\n", R"(its tag "1\n")"},
      {"example.com:http/shop", R"(registry "example.com:http")"},
      {"shop@sha256:abc", "64 hexadecimal digits"},
      {"me:hunter2@example.com/shop", "only a digest"},
  }));
  CHECK_THROWS_WITH(with_image(image), mentions(cause) && !mentions("hunter2"));
}

TEST_CASE("manifests that could not work are refused, with the cause", "[manifests]") {
  auto [manager, install, cause] = GENERATE(table<ManagerOptions, InstallOptions, const char*>({
      {{}, {}, "has no name"},
      {{.name = "my.shop"}, {}, R"(the operator's name "my.shop")"},
      {{.name = "shop"}, {.namespace_ = "Tools"}, R"(namespace "Tools" must)"},
      {{.name = "shop", .namespaces = {"a/b"}}, {}, R"(in the namespace "a/b")"},
      {{.name = "shop"}, {.skip_crds = {"widgets"}}, "has only widgets.test.example.com"},
      {{.name = "shop"}, {.args = {"--key=\xff"}}, R"(UTF-8 with no NUL, unlike "--key")"},
      {{.name = "shop"}, {.replicas = -1}, "negative"},
      {{.name = "shop"}, {.replicas = 2}, "need leader election"},
      {{.name = "shop"}, {.cpu = "0"}, "above zero"},
      {{.name = "shop"}, {.memory = "256m"}, "at least 1Mi, not 256m"},
      {{.name = "shop", .observe = {.debug_endpoint = true}}, {}, "needs --metrics-bind-address"},
      {{.name = "shop", .observe = {.health_address = "127.0.0.1:8081"}}, {}, "cannot be reached"},
      {{.name = "shop", .observe = {.metrics_address = ":80", .health_address = ":80"}},
       {},
       "share the port 80"},
      {{.name = "shop", .observe = {.metrics_address = ":80", .metrics_certificate_folder = "tls"}},
       {},
       "absolute path"},
  }));
  install.image = "shop:1";
  CHECK_THROWS_WITH(manifests(manager, install), mentions(cause));
}

}  // namespace
}  // namespace kubeloop::test::manifests_test
