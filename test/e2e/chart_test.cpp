// Helm installs the samples' charts on a real server. No Pod runs there.
#include <kubeloop/object/codec.hpp>
#include <string>
#include <vector>

#include <boost/algorithm/string/replace.hpp>

#include "support/catch.hpp"
#include "support/certificates.hpp"
#include "support/control_plane.hpp"
#include "support/helm.hpp"

namespace kubeloop::test::installed_chart_test {
namespace {

using Words = std::vector<std::string>;

/// A sample's chart, and a server to install it on.
struct Site {
  Site(const ControlPlane& server, std::string helm_path, const std::string& sample)
      : plane(server), program(std::move(helm_path)) {
    const ProcessResult written = run_process(
        {program_path(sample), "chart", "--out", chart.path(), "--image=example.com/sample:1"});
    if (written.exit_code != 0) throw std::runtime_error(written.err);
  }

  /// Gives the error, which is empty if there is none.
  [[nodiscard]] std::string helm(Words words) const {
    words.insert(words.begin(), {program, "--kubeconfig", plane.kubeconfig()});
    const ProcessResult result = run_process(std::move(words));
    return result.exit_code == 0 ? "" : "failed: " + result.err;
  }
  [[nodiscard]] std::string release(const std::string& name, const std::string& space,
                                    Words more = {}) const {
    more.insert(more.begin(),
                {"upgrade", "--install", name, chart.path(), "-n", space, "--create-namespace"});
    return helm(std::move(more));
  }
  [[nodiscard]] std::string get(const std::string& space, const std::string& object,
                                const std::string& path) const {
    return plane.kubectl({"-n", space, "get", object, "-o", "jsonpath={" + path + '}'});
  }
  /// All that has the labels of an operator's objects.
  [[nodiscard]] std::string installed() const {
    const std::string kinds =
        "sa,clusterroles,clusterrolebindings,roles,rolebindings,deploy,svc,pdb,secrets,"
        "mutatingwebhookconfigurations,validatingwebhookconfigurations";
    return plane.kubectl(
        {"get", "-A", "-o", "name", "-l", "app.kubernetes.io/component=operator", kinds});
  }
  [[nodiscard]] bool comes_to_allow(bool allowed, Words question) const {
    question.insert(question.begin(), {"auth", "can-i"});
    return eventually([&] { return (plane.try_kubectl(question).exit_code == 0) == allowed; });
  }

  const ControlPlane& plane;
  std::string program;
  TemporaryDirectory chart;
};

constexpr const char* website_crd = "crd/websites.samples.example.com";

void check_life_of_release(Site site) {
  const ControlPlane& plane = site.plane;
  plane.kubectl({"create", "namespace", "ops"});
  plane.kubectl({"label", "namespace", "ops", "pod-security.kubernetes.io/enforce=restricted"});
  REQUIRE(site.release("first", "ops") == "");
  const std::string as_operator = "--as=system:serviceaccount:ops:website";
  CHECK(site.comes_to_allow(true, {as_operator, "list", "deployments", "-A"}));
  plane.kubectl({"wait", "--for=condition=Established", "--timeout=2m", website_crd});
  plane.kubectl({"create", "-f", "-"},
                "{apiVersion: samples.example.com/v1alpha1, kind: Website, spec: {image: nginx}, "
                "metadata: {name: blog, finalizers: [example.com/kept]}}");

  // The next release's CRD differs.
  const std::string file = "templates/crd-websites.samples.example.com.yaml";
  site.chart.write(file, boost::replace_first_copy(read_file(site.chart / file), "  names:\n",
                                                   "  names:\n    categories: [newer]\n"));
  REQUIRE(site.release("first", "ops",
                       {"--set=replicas=2,watchNamespaces={default},metrics.enabled=true"}) == "");
  CHECK(site.get("ops", website_crd, ".spec.names.categories[0]") == "newer");
  CHECK(site.comes_to_allow(false, {as_operator, "list", "deployments", "-A"}));
  CHECK(site.comes_to_allow(true, {as_operator, "list", "deployments", "-n", "default"}));
  CHECK(site.comes_to_allow(true, {as_operator, "create", "tokenreviews", "-A"}));
  CHECK(site.get("ops", "pdb/website", ".spec.maxUnavailable") == "1");
  CHECK(site.get("ops", "svc/website-metrics", ".spec.ports[0].port") == "8443");
  plane.kubectl({"-n", "ops", "create", "--dry-run=server", "-f", "-"},
                "{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: " +
                    site.get("ops", "deploy/website", ".spec.template.spec") + '}');

  for (const std::string role : {"viewer", "editor"}) {
    plane.kubectl(
        {"create", "rolebinding", role, "--clusterrole=website:ops:" + role, "--user=" + role});
    CHECK(site.comes_to_allow(true, {"--as=" + role, "list", "websites"}));
    CHECK(site.comes_to_allow(role == "editor", {"--as=" + role, "delete", "websites"}));
    CHECK(
        site.comes_to_allow(false, {"--as=" + role, "patch", "websites", "--subresource=status"}));
  }

  // A second release takes nothing from the first.
  const std::string before = site.installed();
  CHECK_THAT(site.release("second", "ops", {"--set=crds.install=false"}), mentions("ownership"));
  CHECK_THAT(site.release("second", "other"), mentions("CustomResourceDefinition"));
  REQUIRE(site.release("second", "other", {"--set=crds.install=false,watchNamespaces={other}"}) ==
          "");
  REQUIRE(site.helm({"uninstall", "second", "-n", "other"}) == "");
  CHECK(site.installed() == before);

  const std::string blog = site.get("default", "website/blog", ".metadata");
  REQUIRE(site.helm({"uninstall", "first", "-n", "ops"}) == "");
  CHECK(site.installed() == "");
  CHECK(site.get("ops", website_crd, ".metadata.deletionTimestamp") == "");
  CHECK(site.release("first", "ops") == "");
  CHECK(site.get("default", "website/blog", ".metadata") == blog);
}

void check_takeover_from_first_release(const Site& site) {
  site.plane.kubectl(
      {"apply", "-f", source_path("test/e2e/written_by_0.1.0/website_manifests.yaml")});
  const std::string space = "website-system";
  const auto identities = [&] {
    return site.get(space, "deploy/website", ".metadata.uid") +
           site.get(space, "sa/website", ".metadata.uid") +
           site.get(space, website_crd, ".metadata.uid");
  };
  const std::string before = identities();
  CHECK_THAT(site.release("any", space), mentions("ownership"));
  REQUIRE(site.release("any", space, {"--take-ownership"}) == "");
  CHECK(identities() == before);
  CHECK(site.get(space, "deploy/website", "..image") == "example.com/sample:1");
  REQUIRE(site.release("any", space, {"--set=replicas=2,resources.limits.memory=1Gi"}) == "");
  REQUIRE(site.helm({"uninstall", "any", "-n", space}) == "");
  CHECK(site.installed() == "");
  site.plane.kubectl({"delete", website_crd});
}

void check_release_with_webhooks(const Site& site) {
  const ControlPlane& plane = site.plane;
  const std::string crd = "crd/routines.samples.example.com";
  TemporaryDirectory files;
  const std::string ca = files.write("ca.crt", CertificateAuthority().pem());
  plane.kubectl(
      {"apply", "-f", "-"},
      run_process({program_path("cron"), "manifests", "--image=cron", "--webhook-ca", ca}).out);
  const std::string space = "cron-system";
  CHECK_THAT(site.release("cron", space, {"--take-ownership", "--server-side=false"}),
             mentions("with a certificate from elsewhere"));
  REQUIRE(site.release(
              "cron", space,
              {"--take-ownership", "--server-side=false", "--set=webhooks.certificates=provided",
               "--set-file=webhooks.caBundle=" + ca}) == "");
  REQUIRE(site.release("cron", space, {"--reset-values"}) == "");

  CHECK(site.get(space, "deploy/cron", "..volumes") == "");

  REQUIRE(site.helm({"uninstall", "cron", "-n", space}) == "");
  CHECK(site.installed() == "");
  // Without it, the server would pass one version off as another, and prune what does not fit.
  CHECK(site.get(space, crd, ".spec.conversion.strategy") == "Webhook");
  REQUIRE(site.release("cron", space) == "");

  // As the operator would.
  const std::string hooks = "validatingwebhookconfigurations/cron.cron-system";
  plane.kubectl({"-n", space, "patch", "secret/cron-webhook-own-ca", "-p", "data: {ca: Y2E=}"});
  plane.kubectl({"patch", hooks, "--type=json", "-p",
                 "[{op: add, path: /webhooks/0/clientConfig/caBundle, value: Y2E=}]"});
  REQUIRE(site.release("cron", space, {"--set=replicas=2"}) == "");
  CHECK(site.get(space, "secret/cron-webhook-own-ca", ".data.ca") == "Y2E=");
  CHECK(site.get(space, hooks, ".webhooks[0].clientConfig.caBundle") == "Y2E=");
  REQUIRE(site.helm({"uninstall", "cron", "-n", space}) == "");
}

TEST_CASE("Helm takes over, installs, upgrades and uninstalls the samples' charts", "[chart]") {
  const auto older = helm_program(3);
  const auto newer = helm_program(4);
  if (!older || !newer) return;
  // A conversion that is down would hold up the shared server's garbage collector.
  const ControlPlane plane;
  check_takeover_from_first_release(Site(plane, *older, "website"));
  check_release_with_webhooks(Site(plane, *newer, "cron"));
  check_life_of_release(Site(plane, *newer, "website"));
}

}  // namespace
}  // namespace kubeloop::test::installed_chart_test
