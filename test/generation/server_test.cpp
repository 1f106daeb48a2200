// Generated types against a real server.
#include <cstdlib>
#include <iostream>

#include "support/catch.hpp"
#include "support/catch_runner.hpp"
#include "support/control_plane.hpp"
#include "support/paths.hpp"

namespace kubeloop::generation_server_test {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

/// Beta versions come and go, so servers up to 1.31 are asked for another.
bool has_device_beta() { return test::kubernetes_minor_version() > 31; }

test::ControlPlane& server() {
  static test::ControlPlane plane({.apiserver_flags = {"--runtime-config=api/beta=true"}});
  return plane;
}

std::string succeed(Words words) {
  const auto result = test::Process(std::move(words)).wait(std::chrono::minutes(10));
  INFO(result.err);
  REQUIRE(result.exit_code == 0);
  return result.out;
}

void install(const fs::path& crds) {
  server().kubectl({"apply", "--server-side", "-f", crds});
  REQUIRE(test::eventually([&] {
    return server().try_kubectl({"wait", "--for=condition=Established", "-f", crds}).exit_code == 0;
  }));
}

Words generate_command(const test::TemporaryDirectory& out, Words inputs) {
  inputs.insert(inputs.begin(), {test::program_path("kubeloop"), "generate", "--out", out.path()});
  return inputs;
}

Words from_cluster(const std::string& group) {
  return {"--from-cluster", group, "--kubeconfig", server().kubeconfig()};
}

/// Builds round-trip for what was generated in `folder`, and runs it.
std::string pass_through(test::TemporaryDirectory& folder, const std::string& kinds,
                         const std::string& manifest) {
  std::string header = "#include <tuple>\n";
  for (const auto& file : fs::directory_iterator(folder.path())) {
    if (file.path().extension() == ".hpp")
      header += "#include <" + file.path().filename().string() + ">\n";
  }
  folder.write("kinds_under_test.hpp",
               header + "using KindsUnderTest = std::tuple<" + kinds + ">;\n");
  succeed({test::source_path("test/generation/compile.py"), test::program_path("round-trip"),
           folder.path()});
  return succeed(
      {folder / "round-trip", server().kubeconfig(), folder.write("objects.yaml", manifest)});
}

TEST_CASE("an odd object passes through its type and a server unchanged", "[generation]") {
  install(test::source_path("test/generation/gadgets.yaml"));
  CHECK(succeed({test::program_path("round-trip"), server().kubeconfig(),
                 test::source_path("test/generation/gadget.yaml")}) == "Gadget is unchanged\n");
}

TEST_CASE("a cluster's CRD gives the same types as its file", "[generation]") {
  const fs::path crd = test::source_path("test/generation/gadgets.yaml");
  install(crd);
  const test::TemporaryDirectory file;
  const test::TemporaryDirectory cluster;
  succeed(generate_command(file, {crd}));
  const Words command = generate_command(cluster, from_cluster("odd-things.example.com"));
  REQUIRE(test::eventually([&] { return test::run_process(command).exit_code == 0; }));
  for (const char* name :
       {"odd_things_example_com_v1.hpp", "odd_things_example_com_v1alpha1.hpp"}) {
    CHECK(test::read_file(cluster / name) == test::read_file(file / name));
  }
  CHECK_THAT(test::run_process(generate_command(cluster, from_cluster("absent.example.com"))).err,
             mentions(R"(describes no kind in "absent.example.com")"));
}

TEST_CASE("a beta version of a built-in group is generated from the cluster", "[generation]") {
  test::TemporaryDirectory folder;
  if (!has_device_beta()) {
    succeed(generate_command(folder, from_cluster("flowcontrol.apiserver.k8s.io/v1beta3")));
    CHECK(pass_through(folder, "flowcontrol_apiserver_k8s_io::v1beta3::PriorityLevelConfiguration",
                       R"(
apiVersion: flowcontrol.apiserver.k8s.io/v1beta3
kind: PriorityLevelConfiguration
metadata: {name: cards}
spec: {type: Limited, limited: {lendablePercent: 0, limitResponse: {type: Reject}}}
)") == "PriorityLevelConfiguration is unchanged\n");
    return;
  }
  succeed(generate_command(folder, from_cluster("resource.k8s.io/v1beta2")));
  CHECK(pass_through(folder,
                     "resource_k8s_io::v1beta2::ResourceSlice, "
                     "resource_k8s_io::v1beta2::ResourceClaimTemplate",
                     R"(
apiVersion: resource.k8s.io/v1beta2
kind: ResourceSlice
metadata: {name: cards}
spec:
  driver: cards.example.com
  allNodes: true
  pool: {name: all, generation: 0, resourceSliceCount: 1}
  devices: [{name: a, attributes: {fast: {bool: false}}, capacity: {memory: {value: 1.5Gi}}}]
---
apiVersion: resource.k8s.io/v1beta2
kind: ResourceClaimTemplate
metadata: {name: card}
spec:
  metadata: {labels: {a: b}}
  spec:
    devices:
      requests: [{name: a, exactly: {deviceClassName: cards}}]
      config: [{opaque: {driver: cards.example.com, parameters: {big: 9007199254740993}}}]
)") == "ResourceSlice is unchanged\nResourceClaimTemplate is unchanged\n");
}

TEST_CASE("the CRDs of other projects give types that change nothing", "[.published]") {
  const char* crds = std::getenv("KUBELOOP_CRDS");
  REQUIRE(crds != nullptr);
  Words files;
  for (const char* name : {"certificates.yaml", "httproutes.yaml", "prometheuses.yaml"}) {
    install(files.emplace_back(fs::path(crds) / name));
  }
  test::TemporaryDirectory folder;
  succeed(generate_command(folder, files));
  CHECK(pass_through(folder,
                     "cert_manager_io::v1::Certificate, gateway_networking_k8s_io::v1::HTTPRoute, "
                     "monitoring_coreos_com::v1::Prometheus",
                     R"(
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: a}
spec: {secretName: a, issuerRef: {name: a, kind: ""}, isCA: false, dnsNames: [], subject: {}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: a}
spec:
  parentRefs: [{name: a, group: ""}]
  rules: [{matches: [], backendRefs: [{name: a, port: 80, weight: 0}]}]
---
apiVersion: monitoring.coreos.com/v1
kind: Prometheus
metadata: {name: a}
spec:
  replicas: 0
  serviceMonitorSelector: {}
  resources: {limits: {cpu: 2, memory: 1.5Gi}, requests: {}}
  containers: [{name: a, stdin: false, args: [], ports: [{containerPort: 80, hostPort: 0}]}]
  volumes: [{name: a, emptyDir: {}}]
)") == "Certificate is unchanged\nHTTPRoute is unchanged\nPrometheus is unchanged\n");
}

}  // namespace
}  // namespace kubeloop::generation_server_test

int main(int argc, char** argv) {
  const char* crds = std::getenv("KUBELOOP_CRDS");
  if (crds != nullptr && !std::filesystem::is_directory(crds)) {
    std::cout << "Skipped: there are no CRDs in " << crds << '\n';
    return 77;
  }
  if (const int missing = kubeloop::test::check_for_control_plane()) return missing;
  if (crds != nullptr && kubeloop::test::kubernetes_minor_version() < 31) {
    std::cout << "Skipped: these CRDs have selectable fields, which need Kubernetes 1.31\n";
    return 77;
  }
  return kubeloop::test::run_catch(argc, argv);
}
