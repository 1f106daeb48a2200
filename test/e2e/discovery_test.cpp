#include <fmt/core.h>

#include <kubeloop/client/apply_manifest.hpp>
#include <kubeloop/client/rest_mapper.hpp>
#include <kubeloop/config/kubeconfig.hpp>
#include <kubeloop/loop/loop_thread.hpp>
#include <set>
#include <sstream>

#include "support/catch.hpp"
#include "support/control_plane.hpp"
#include "support/paths.hpp"

namespace kubeloop::discovery_test {
namespace {

using test::eventually;
using Words = std::vector<std::string>;

/// Makes a server answer as one without aggregated discovery does.
class PlainJsonOnly final : public RoundTripper {
 public:
  explicit PlainJsonOnly(std::shared_ptr<RoundTripper> next) : next_(std::move(next)) {}
  Task<HttpResponse> round_trip(HttpRequest request) override {
    request.headers.set("Accept", "application/json");
    return next_->round_trip(std::move(request));
  }

 private:
  std::shared_ptr<RoundTripper> next_;
};

/// With no controllers, so that nothing changes between two reads.
struct FullCluster {
  test::ControlPlane plane;
  ClusterConfig config = parse_kubeconfig(test::read_file(plane.kubeconfig()));

  FullCluster() {
    LoopThread thread;
    const Client client(thread.loop(), config, {.log = Logger(nullptr)});
    auto objects = read_manifest(test::source_path("test/e2e/one_of_each.yaml"));
    if (test::kubernetes_minor_version() < 34) {
      const auto served = thread.run(Discovery(client).resources());
      std::erase_if(objects, [&](const DynamicObject& object) {
        return object.kind != "Gadget" &&
               std::ranges::none_of(served->resources, [&](const DiscoveredResource& each) {
                 return each.resource.kind == object.kind &&
                        each.resource.api_version() == object.api_version;
               });
      });
    }
    thread.run(apply_manifest(client, std::move(objects), {.namespace_ = "each"}));
  }
};

FullCluster& full_cluster() {
  static FullCluster cluster;
  return cluster;
}

struct Session {
  test::ControlPlane& plane = full_cluster().plane;
  test::TemporaryDirectory cache;
  LoopThread thread;
  Client client{thread.loop(), full_cluster().config};
  Discovery discovery{client};

  [[nodiscard]] Discovery legacy() const {
    const Middleware link = [](auto next) {
      return std::make_shared<PlainJsonOnly>(std::move(next));
    };
    return Discovery(Client(thread.loop(), full_cluster().config, {.middleware = {link}}));
  }
  std::vector<DynamicObject> apply(const std::string& manifest, ManifestOptions options = {}) {
    return thread.run(apply_manifest(client, parse_manifest(manifest), std::move(options)));
  }
  [[nodiscard]] test::ProcessOptions environment() const {
    return {.environment = {{"KUBECONFIG", plane.kubeconfig()}, {"XDG_CACHE_HOME", cache.path()}}};
  }
  [[nodiscard]] test::ProcessResult kget(Words arguments) const {
    arguments.insert(arguments.begin(), test::program_path("kget"));
    return test::run_process(std::move(arguments), environment());
  }
  [[nodiscard]] std::string kubectl_get(Words arguments) const {
    arguments.insert(arguments.begin(), {"get", "--show-managed-fields"});
    return plane.kubectl(arguments);
  }
};

std::set<std::string> lines_of(const std::string& text) {
  std::istringstream stream(text);
  return {std::istream_iterator<std::string>(stream), {}};
}

std::string crd(const std::string& plural, const std::string& group, const std::string& kind,
                const std::string& scope = "Namespaced") {
  return fmt::format(R"(apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {{name: {0}.{1}}}
spec:
  group: {1}
  scope: {3}
  names: {{kind: {2}, plural: {0}}}
  versions: [{{name: v1, served: true, storage: true, schema: {{openAPIV3Schema: {{type: object}}}}}}]
---
)",
                     plural, group, kind, scope);
}

TEST_CASE_METHOD(Session, "kget prints the JSON that kubectl does, for every listable resource",
                 "[discovery]") {
  const auto served = thread.run(discovery.resources());
  std::set<std::string> listable;
  for (const DiscoveredResource& each : served->preferred()) {
    if (!each.supports("list")) continue;
    listable.insert(each.resource.qualified_plural());
    // To list these, the server probes fixed ports. It gives the results in no fixed order.
    if (each.resource.qualified_plural() == "componentstatuses") continue;
    const Words arguments{each.resource.qualified_plural(), "-A", "-o", "json"};
    CAPTURE(arguments);
    Json ours;
    Json theirs;
    // The server renews its own Lease, which can fall between the two reads.
    for (int attempt = 0; attempt < 3 && (ours.is_null() || ours != theirs); ++attempt) {
      ours = parse_json(kget(arguments).out);
      theirs = parse_json(kubectl_get(arguments));
    }
    CHECK(ours == theirs);
    if (each.supports("create")) CHECK_FALSE(ours.at("items").as_array().empty());
  }
  CHECK(listable == lines_of(plane.kubectl({"api-resources", "--verbs=list", "-o=name"})));
}

TEST_CASE_METHOD(Session, "kget takes kubectl's names and flags, and prints as it does",
                 "[discovery]") {
  for (const Words& arguments : std::vector<Words>{
           {"gd", "-n", "each"},
           {"Gadget.example.com", "-A"},
           {"gadget", "one", "-n=each"},
           {"gadgets", "-A", "-l", "colour in (red)", "-oname"},
           {"po", "-n", "each", "-o=name"},
           {"hpa.autoscaling", "-A", "-o", "name"},
           {"storageclass.storage", "-o", "name"},
           {"roles", "one:with spaces?", "-n", "each", "-o", "json"},
           {"horizontalpodautoscalers.v1.autoscaling", "one", "-n", "each", "-o", "name"},
           {"cm", "-n", "each", "-o", "yaml"},
           {"cm", "-l", "no=such", "-o", "json"},
           {"node", "one", "-A", "-o", "yaml", "--context", "local"}}) {
    CAPTURE(arguments);
    const auto result = kget(arguments);
    CHECK(result.exit_code == 0);
    CHECK(result.out == kubectl_get(arguments));
  }
}

TEST_CASE_METHOD(Session, "kget keeps warnings and errors out of its output", "[discovery]") {
  const auto deprecated = kget({"gadgets.v1beta1.example.com", "-A", "-o", "name"});
  CHECK_THAT(deprecated.err, mentions("Warning: example.com/v1beta1 Gadget is deprecated"));
  CHECK_THAT(deprecated.out, !mentions("deprecated"));
  const auto none = kget({"pods"});
  CHECK(none.exit_code == 0);
  CHECK(none.out + none.err == "No resources found in default namespace.\n");

  for (const auto& each : std::vector<std::pair<Words, std::string>>{
           {{"nonsense"}, "no resource \"nonsense\""},
           {{"pods", "absent"}, "not found"},
           {{"pods", "absent", "--watch"}, "not found"},
           {{"pods", ""}, "cannot be empty"},
           {{"pods", "../secrets"}, "cannot be a name"},
           {{"pods", "one", "-A"}, "one namespace"},
           {{"pods", "-l", "a in"}, "400"},
           {{"pods", "-o", "xml"}, "xml"},
           {{"pods", "--context", "absent"}, "no context"},
           {{"pods", "--kubeconfig", "absent"}, "absent"},
           {{"pods", "--request-timeout", "soon"}, "such as 30s"},
           {{"pods", "--request-timeout", "1ns"}, "timed out"}}) {
    CAPTURE(each.first);
    const auto result = kget(each.first);
    CHECK(result.exit_code != 0);
    CHECK(result.out.empty());
    CHECK_THAT(result.err, mentions(each.second));
  }
}

TEST_CASE_METHOD(Session, "kget lists in pages, and then prints each change", "[discovery]") {
  const std::string space = plane.fresh_namespace();
  const auto map = [](const std::string& name) {
    return "{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + "}}\n---\n";
  };
  std::string manifest;
  for (int number = 1000; number <= 1500; ++number) manifest += map(fmt::format("m{}", number));
  apply(manifest, {.namespace_ = space});
  CHECK(lines_of(kget({"cm", "-n", space, "-o", "name"}).out).size() == 501);

  test::Process table({test::program_path("kget"), "cm", "-n", space, "-w"}, environment());
  test::Process named({test::program_path("kget"), "cm", "m1000", "-n", space, "-w", "-o=yaml"},
                      environment());
  table.wait_for_line("m1500");
  named.wait_for_line("name: m1000");
  apply(map("later"), {.namespace_ = space});
  plane.kubectl({"-n", space, "label", "cm", "m1000", "seen=again"});
  CHECK_THAT(table.wait_for_line("later"), mentions("later   0 "));
  named.wait_for_line("seen: again");
  CHECK_THAT(named.out(), !mentions("later"));
  CHECK(kget({"cm", "later", "-n", space, "-w", "--request-timeout=5"}).exit_code == 0);
  plane.kubectl({"delete", "--raw", "/api/v1/namespaces/" + space + "/configmaps"});
}

TEST_CASE_METHOD(Session, "kget's cache does not hide a CRD that is new or has changed",
                 "[discovery]") {
  REQUIRE(kget({"namespaces"}).exit_code == 0);
  for (const char* scope : {"Namespaced", "Cluster"}) {
    apply(crd("moons", "sky.io", "Moon", scope) +
          "{apiVersion: sky.io/v1, kind: Moon, metadata: {name: io}}");
    CHECK(kget({"moons", "-o", "name"}).out == "moon.sky.io/io\n");
    plane.kubectl({"delete", "crd", "moons.sky.io"});
    REQUIRE(eventually([&] { return thread.run(discovery.refresh())->find("moons") == nullptr; }));
  }
}

TEST_CASE_METHOD(Session, "aggregated and legacy discovery agree, also around a dead API",
                 "[discovery]") {
  apply(R"({apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.dead.io},
            spec: {group: dead.io, version: v1, groupPriorityMinimum: 1, versionPriority: 1,
                   insecureSkipTLSVerify: true, service: {namespace: each, name: absent}}})");
  const auto summary = [&](const Discovery& source) {
    Ref<ServerResources> served;
    REQUIRE(eventually([&] { return !(served = thread.run(source.refresh()))->failures.empty(); }));
    CHECK(served->failures.front().api_version == "dead.io/v1");
    std::map<std::string, DiscoveredResource> all;
    for (DiscoveredResource each : served->resources) {
      std::ranges::sort(each.subresources, {}, &DiscoveredSubresource::name);
      all[each.resource.api_version() + ' ' + each.resource.plural] = each;
    }
    return all;
  };
  const auto aggregated = summary(discovery);
  const auto plain = summary(legacy());
  CHECK(aggregated.size() == plain.size());
  for (const auto& each : aggregated) {
    CAPTURE(each.first);
    CHECK(each.second == plain.at(each.first));
  }
  CHECK(aggregated.at("apps/v1 deployments").subresources.front().api_version == "autoscaling/v1");
  CHECK(kget({"pods", "-n", "each", "-o", "name"}).out == "pod/one\n");

  plane.kubectl({"delete", "apiservice", "v1.dead.io"});
  REQUIRE(eventually([&] { return thread.run(discovery.refresh())->failures.empty(); }));
}

TEST_CASE_METHOD(Session, "the server's version and its kinds' schemas can be read",
                 "[discovery]") {
  const Json expected = parse_json(plane.kubectl({"get", "--raw", "/version"}));
  const ServerVersion version = thread.run(discovery.server_version());
  CHECK(Json(version.git_version) == expected.at("gitVersion"));
  CHECK(Json(std::to_string(version.minor)) == expected.at("minor"));

  auto schema = thread.run(discovery.schema({"apps", "v1", "Deployment"}));
  for (const char* name : {"spec", "template", "spec", "containers"}) {
    schema = schema ? schema->property(name) : std::nullopt;
  }
  const Json* merge_key = schema ? schema->keyword("x-kubernetes-patch-merge-key") : nullptr;
  CHECK((merge_key != nullptr && *merge_key == "name"));
  const auto container = schema ? schema->element() : std::nullopt;
  CHECK((container && container->property("image") && !container->property("imag")));

  CHECK(thread.run(discovery.schema({"", "v1", "Pod"})).has_value());
  CHECK(eventually(
      [&] { return thread.run(discovery.schema({"example.com", "v1", "Gadget"})).has_value(); }));
}

TEST_CASE_METHOD(Session, "a manifest stops at its first failure, and names the object",
                 "[discovery]") {
  const std::string space = plane.fresh_namespace();
  const std::string good =
      "{apiVersion: v1, kind: ConfigMap, metadata: {name: first}, data: {a: b}}\n---\n";
  const std::string bad =
      "{apiVersion: v1, kind: Pod, metadata: {name: hollow}}\n---\n"
      "{apiVersion: v1, kind: ConfigMap, metadata: {name: never}}";
  CHECK(apply(good, {.namespace_ = space, .dry_run = true}).at(0).metadata.namespace_ == space);
  CHECK(plane.kubectl({"-n", space, "get", "cm", "-o=name"}).empty());
  try {
    apply(good + bad, {.namespace_ = space});
    FAIL("a Pod with no containers was applied");
  } catch (const ManifestError& error) {
    CHECK(error.index() == 1);
    CHECK_THAT(error.what(),
               mentions("object 2 of 3") && mentions("hollow") && mentions("Required"));
    CHECK_THROWS_AS(std::rethrow_exception(error.cause()), ApiError);
  }
  CHECK(plane.kubectl({"-n", space, "get", "cm", "-o=name"}) == "configmap/first\n");

  const std::string other =
      "{apiVersion: v1, kind: ConfigMap, metadata: {name: first}, data: {a: c}}";
  CHECK_THROWS_WITH(apply(other, {.namespace_ = space, .field_manager = "other"}),
                    mentions("conflict"));
  CHECK_NOTHROW(apply(other, {.namespace_ = space, .field_manager = "other", .force = true}));
}

TEST_CASE_METHOD(Session, "a manifest's CRD whose kind is taken is reported, not waited for",
                 "[discovery]") {
  CHECK_THROWS_WITH(apply(crd("copies", "example.com", "Gadget")), mentions("already in use"));
  plane.kubectl({"delete", "crd", "copies.example.com", "--wait=false"});
}

}  // namespace
}  // namespace kubeloop::discovery_test
