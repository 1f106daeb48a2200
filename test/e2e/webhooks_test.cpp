// A real API server calls the webhooks of the cron sample.
#include <fmt/core.h>

#include <csignal>
#include <kubeloop/object/json.hpp>

#include "e2e/installed_sample.hpp"
#include "support/catch.hpp"
#include "support/certificates.hpp"
#include "support/paths.hpp"

namespace kubeloop::test::webhooks_test {
namespace {

/// Only so that the server has somewhere to put the manifests' Issuers and Certificates.
void define_cert_manager_kinds(const ControlPlane& plane) {
  std::string crds;
  for (const auto& [kind, plural] :
       {std::pair{"Issuer", "issuers"}, std::pair{"Certificate", "certificates"}}) {
    crds += fmt::format(R"(---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {{name: {1}.cert-manager.io}}
spec:
  group: cert-manager.io
  scope: Namespaced
  names: {{kind: {0}, plural: {1}}}
  versions:
  - name: v1
    served: true
    storage: true
    schema: {{openAPIV3Schema: {{type: object, x-kubernetes-preserve-unknown-fields: true}}}}
)",
                        kind, plural);
  }
  plane.kubectl({"apply", "-f", "-"}, crds);
  plane.kubectl({"wait", "--for=condition=Established", "--timeout=2m", "-f", "-"}, crds);
}

/// A Secret's volume as a kubelet keeps it: the files are links through one link, which is swapped.
class SecretVolume {
 public:
  explicit SecretVolume(const TlsIdentity& first) {
    update(first);
    for (const std::string name : {"tls.crt", "tls.key"}) {
      std::filesystem::create_symlink("..data/" + name, files_ / name);
    }
  }

  void update(const TlsIdentity& identity) {
    const std::string folder = ".." + std::to_string(++updates_);
    files_.write(folder + "/tls.crt", identity.certificate_pem);
    files_.write(folder + "/tls.key", identity.key_pem);
    std::filesystem::create_directory_symlink(folder, files_ / "..next");
    std::filesystem::rename(files_ / "..next", files_ / "..data");
  }

  [[nodiscard]] std::string path() const { return files_.path(); }

 private:
  TemporaryDirectory files_;
  int updates_ = 0;
};

std::string routine_yaml(const std::string& version, const std::string& name,
                         const std::string& spec) {
  return fmt::format(
             "{{apiVersion: samples.example.com/{}, kind: Routine, metadata: {{name: {}}}, spec: "
             "{{{}}}}}",
             version, name, spec)
      .insert(0, "---\n");
}

TEST_CASE("a real server calls cron's webhooks, also after their certificate is replaced",
          "[webhooks]") {
  // A conversion that is down would hold up the shared server's garbage collector.
  const ControlPlane plane;
  const CertificateAuthority first_ca("first");
  SecretVolume volume(first_ca.server());
  define_cert_manager_kinds(plane);
  InstalledSample sample(plane, "cron",
                         {"--webhook-cert-dir=" + volume.path(), "--webhook-shutdown-delay=1h"});
  Process& process = sample.start({"--webhook-bind-address=127.0.0.1:0"});
  const std::string line = process.wait_for_line("serving webhooks");
  const std::size_t start = line.find("https://");
  const std::string url = line.substr(start, line.find_first_of("\" \n", start) - start);
  CHECK(eventually([&] { return sample.passes("readinessProbe"); }));

  // With no nodes, the Service leads nowhere.
  plane.kubectl({"delete", "mutatingwebhookconfigurations,validatingwebhookconfigurations",
                 "cron.cron-system"});
  TemporaryDirectory files;
  const auto trust = [&](const CertificateAuthority& ca) {
    plane.kubectl({"apply", "-f", "-"},
                  run_process({program_path("cron"), "webhooks", "--url", url, "--webhook-ca",
                               files.write("ca.crt", ca.pem())})
                      .out);
  };
  const auto create = [&](const std::string& yaml, const char* dry_run = "none") {
    return plane.try_kubectl({"create", "-f", "-", std::string("--dry-run=") + dry_run}, yaml);
  };
  const auto get = [&](const std::string& version, const std::string& name) {
    return parse_json(
        plane.kubectl({"get", "routines." + version + ".samples.example.com", name, "-o", "json"}));
  };
  // It needs all three: the validator knows only the other version, and warns of the image.
  const auto all_are_called = [&] {
    const ProcessResult result =
        plane.try_kubectl({"create", "-f", "-", "--dry-run=server", "-o", "yaml"},
                          routine_yaml("v2", "probe", "schedule: {}, image: 'a:latest'"));
    return result.out.find("created-by") != std::string::npos &&
           result.err.find("Warning: spec.image") != std::string::npos;
  };
  trust(first_ca);
  REQUIRE(eventually(all_are_called));

  CHECK(create(routine_yaml("v1alpha1", "daily", "schedule: '@daily', image: a")).err == "");
  CHECK(get("v1alpha1", "daily").at_pointer("/spec/schedule") == "0 0 * * *");
  CHECK(get("v2", "daily").at_pointer("/spec/schedule") ==
        parse_json(R"({"minute":"0","hour":"0","day":"*","month":"*","weekday":"*"})"));
  CHECK(get("v2", "daily").at("metadata").at("uid") ==
        get("v1alpha1", "daily").at("metadata").at("uid"));

  CHECK(create(routine_yaml("v2", "late", "schedule: {minute: '5', hour: '23'}, image: a")).err ==
        "");
  CHECK(get("v1alpha1", "late").at_pointer("/spec/schedule") == "5 23 * * *");
  plane.kubectl(
      {"wait", "--for=condition=Ready", "--timeout=2m", "routines.v2.samples.example.com/late"});

  const char* creator = "/metadata/annotations/samples.example.com~1created-by";
  const Json administrator = get("v2", "late").at_pointer(creator);
  plane.kubectl({"annotate", "--overwrite", "routine/late", "samples.example.com/created-by=eve"});
  CHECK(get("v2", "late").at_pointer(creator) == administrator);

  CHECK_THAT(create(routine_yaml("v2", "bad", "schedule: {hour: '24'}, image: a, history: -1")).err,
             mentions("spec.schedule: Invalid value") && mentions("spec.history: Invalid value"));

  // The handler lists Jobs with nothing but the ServiceAccount's token.
  plane.kubectl({"create", "-f", "-"},
                fmt::format(R"(
apiVersion: batch/v1
kind: Job
metadata:
  name: busy
  ownerReferences:
  - {{apiVersion: samples.example.com/v1alpha1, kind: Routine, name: late, uid: {}, controller: true}}
spec: {{template: {{spec: {{restartPolicy: Never, containers: [{{name: a, image: a}}]}}}}}}
)",
                            write_json(get("v2", "late").at_pointer("/metadata/uid"))));
  plane.kubectl({"patch", "job/busy", "--subresource=status", "--type=merge", "-p",
                 R"({"status":{"active":1}})"});
  const ProcessResult deleted = plane.try_kubectl({"delete", "routine/late"});
  CHECK(deleted.exit_code == 0);
  CHECK_THAT(deleted.err, mentions("Job busy still runs"));

  // Another bundle makes the server connect afresh, so each step below needs a new handshake.
  const CertificateAuthority second_ca("second");
  const TlsIdentity renewed = second_ca.server();
  volume.update({.certificate_pem = renewed.certificate_pem, .key_pem = first_ca.server().key_pem});
  process.wait_for_line("keeping the old certificate");
  trust(second_ca);
  CHECK(eventually([&] {
    const std::string refusal =
        create(routine_yaml("v1alpha1", "a", "schedule: a, image: a"), "server").err;
    return refusal.find("unknown authority") != std::string::npos;
  }));
  trust(first_ca);
  CHECK(eventually(all_are_called));

  volume.update(renewed);
  process.wait_for_line("serving a new certificate");
  trust(second_ca);
  CHECK(eventually(all_are_called));

  // During the shutdown delay it asks for no more requests, and answers those that come.
  process.signal(SIGTERM);
  process.wait_for_line("stopping");
  CHECK(eventually([&] { return !sample.passes("readinessProbe"); }));
  CHECK(all_are_called());
}

}  // namespace
}  // namespace kubeloop::test::webhooks_test
