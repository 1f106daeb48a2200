#include <fmt/core.h>

#include <kubeloop/config/connect.hpp>
#include <kubeloop/config/kubeconfig.hpp>
#include <kubeloop/loop/loop_thread.hpp>
#include <kubeloop/object/json.hpp>

#include "support/catch.hpp"
#include "support/certificates.hpp"
#include "support/control_plane.hpp"

namespace kubeloop::credentials_test {
namespace {

using test::eventually;
using test::read_file;

/// Who the server takes the client for, or null if it refuses the credential.
Task<Json> user_info(RoundTripper& chain) {
  HttpRequest request{
      .method = HttpMethod::post,
      .target = "/apis/authentication.k8s.io/v1/selfsubjectreviews",
      .body = R"({"apiVersion":"authentication.k8s.io/v1","kind":"SelfSubjectReview"})"};
  request.headers.set("Content-Type", "application/json");
  const HttpResponse response = co_await chain.round_trip(std::move(request));
  if (response.status == 401) co_return Json();
  co_return parse_json(co_await read_all(*response.body, 1U << 20U)).at_pointer("/status/userInfo");
}

struct Login {
  test::ControlPlane& plane = test::shared_control_plane();
  test::TemporaryDirectory files;
  LoopThread thread;
  std::shared_ptr<RoundTripper> chain;

  void open(const ClusterConfig& config) {
    chain = connect(thread.loop(), config, Logger(nullptr));
  }
  void open(const std::string& user) {
    files.write("ca.pem", read_file(plane.ca_file()));
    files.write("config", fmt::format(R"(current-context: c
contexts: [{{name: c, context: {{cluster: k, user: u}}}}]
clusters: [{{name: k, cluster: {{server: '{}', certificate-authority: ca.pem}}}}]
users: [{{name: u, user: {{{}}}}}]
)",
                                      plane.server(), user));
    open(load_config(
        {.kubeconfig = files / "config", .environment = Environment{{"PATH", "/usr/bin:/bin"}}}));
  }
  std::string name() {
    const Json info = thread.run(user_info(*chain));
    return info.is_null() ? "refused" : std::string(info.at("username").as_string());
  }
  void check_kubectl_agrees() {
    const Json theirs = parse_json(plane.kubectl(
        {"--kubeconfig=" + (files / "config").string(), "auth", "whoami", "-o=json"}));
    CHECK(thread.run(user_info(*chain)) == theirs.at_pointer("/status/userInfo"));
  }
  void issue_certificate(const std::string& user) {
    const auto signed_files = plane.sign_client(user);
    files.write("crt", read_file(signed_files.certificate_file));
    files.write("key", read_file(signed_files.key_file));
  }
};

TEST_CASE_METHOD(Login, "the control plane's own kubeconfig works as a file and as text",
                 "[config]") {
  open(load_config({.kubeconfig = plane.kubeconfig(), .environment = Environment()}));
  CHECK(name() == "admin");
  open(parse_kubeconfig(read_file(plane.kubeconfig())));
  CHECK(name() == "admin");
}

TEST_CASE_METHOD(Login, "a token logs in, and impersonates as it does with kubectl", "[config]") {
  open("token: wrong");
  CHECK(name() == "refused");
  open("token: '" + plane.admin_token() +
       "', as: ann, as-uid: u7, as-groups: [a, 'b,c'], as-user-extra: {acme.io/50%: [x, z]}");
  CHECK(name() == "ann");
  check_kubectl_agrees();
}

TEST_CASE_METHOD(Login, "a client certificate that is replaced on disk is taken up", "[config]") {
  issue_certificate("first");
  open("client-certificate: crt, client-key: key");
  CHECK(name() == "first");
  check_kubectl_agrees();
  issue_certificate("second");
  CHECK(eventually([&] { return name() == "second"; }));
}

TEST_CASE_METHOD(Login, "a pod follows its token and its CA as they are replaced", "[config]") {
  const std::string space = plane.fresh_namespace();
  plane.kubectl({"-n", space, "create", "serviceaccount", "robot"});
  files.write("token", "revoked");
  files.write("ca.crt", test::CertificateAuthority().pem());
  const std::string port = plane.server().substr(plane.server().rfind(':') + 1);
  open(in_cluster_config({.namespace_ = space,
                          .environment = Environment{{"KUBERNETES_SERVICE_HOST", "127.0.0.1"},
                                                     {"KUBERNETES_SERVICE_PORT", port}},
                          .service_account_directory = files.path()}));
  CHECK_THROWS_AS(name(), TransportError);

  files.write("ca.crt", read_file(files / "ca.crt") + read_file(plane.ca_file()));
  REQUIRE(eventually([&] {
    try {
      return name() == "refused";
    } catch (const TransportError&) {
      return false;
    }
  }));
  files.write("token", plane.kubectl({"-n", space, "create", "token", "robot"}));
  CHECK(eventually([&] { return name() == "system:serviceaccount:" + space + ":robot"; }));
}

TEST_CASE_METHOD(Login, "an exec plugin's tokens and certificates log in, one after another",
                 "[config]") {
  const std::string version =
      "client.authentication.k8s.io/" + std::string(GENERATE("v1", "v1beta1"));
  const auto answer = [&](JsonObject status) {
    files.write("answer", write_json({{"kind", "ExecCredential"},
                                      {"apiVersion", version},
                                      {"status", std::move(status)}}));
  };
  const auto script = files.write("login",
                                  "#!/bin/sh\nprintf %s \"$KUBERNETES_EXEC_INFO\" >\"$1/info\"\n"
                                  "cat \"$1/answer\"\n");
  std::filesystem::permissions(script, std::filesystem::perms::owner_all);
  open(
      fmt::format("exec: {{apiVersion: {}, command: ./login, args: ['{}'], interactiveMode: Never, "
                  "provideClusterInfo: true}}",
                  version, files.path().string()));

  answer({{"token", "revoked"}});
  CHECK(name() == "refused");
  for (const std::string user : {"first", "second"}) {
    issue_certificate(user);
    answer({{"clientCertificateData", read_file(files / "crt")},
            {"clientKeyData", read_file(files / "key")},
            {"expirationTimestamp", "2020-01-01T00:00:00Z"}});
    CHECK(name() == user);
  }
  answer({{"token", plane.admin_token()}});
  CHECK(name() == "admin");

  const Json told_by_us = parse_json(read_file(files / "info"));
  check_kubectl_agrees();
  CHECK(told_by_us == parse_json(read_file(files / "info")));
}

}  // namespace
}  // namespace kubeloop::credentials_test
