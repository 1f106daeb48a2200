#include "support/control_plane.hpp"

#include "support/catch.hpp"
#include "support/paths.hpp"

namespace kubeloop::control_plane_test {
namespace {

using test::eventually;

TEST_CASE("a restarted API server keeps its address and its objects", "[control-plane]") {
  test::ControlPlane plane;
  plane.kubectl({"create", "configmap", "kept", "--from-literal=colour=green"});

  plane.kill_apiserver();
  CHECK_THROWS_WITH(plane.kubectl({"get", "configmap", "kept"}), mentions("refused"));

  plane.restart_apiserver();
  CHECK(plane.kubectl({"get", "configmap", "kept", "-o=jsonpath={.data.colour}"}) == "green");
}

TEST_CASE("an API server that cannot start is reported with its log", "[control-plane]") {
  CHECK_THROWS_WITH(test::ControlPlane({.apiserver_flags = {"--no-such-flag"}}),
                    mentions("unknown flag: --no-such-flag"));
}

TEST_CASE("the control plane accepts its token and what it signs", "[control-plane]") {
  auto& plane = test::shared_control_plane();
  const auto who = [&](std::vector<std::string> login) {
    login.insert(login.end(),
                 {"--kubeconfig=/dev/null", "--server=" + plane.server(),
                  "--certificate-authority=" + plane.ca_file().string(), "auth", "whoami",
                  "-o=jsonpath={.status.userInfo.username} {.status.userInfo.groups[0]}"});
    return plane.kubectl(login);
  };
  CHECK(who({"--token=" + plane.admin_token()}) == "admin system:masters");

  const auto client = plane.sign_client("ann/O=x", {"readers"});
  CHECK(who({"--client-certificate=" + client.certificate_file.string(),
             "--client-key=" + client.key_file.string()}) == "ann/O=x readers");
}

TEST_CASE("the shared control plane collects garbage", "[control-plane]") {
  auto& plane = test::shared_control_plane();
  const auto space = "--namespace=" + plane.fresh_namespace();
  plane.kubectl({space, "create", "-f", "-"}, R"(
apiVersion: v1
kind: ConfigMap
metadata:
  name: orphan
  ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: gone, uid: gone}]
)");
  CHECK(eventually([&] { return plane.kubectl({space, "get", "configmaps", "-o=name"}).empty(); }));
}

TEST_CASE("with no control plane the tests are skipped, except in CI", "[control-plane]") {
  test::TemporaryDirectory tools;
  for (const std::string name : {"bash", "cat"}) {
    auto found = test::run_process({"bash", "-c", "type -P " + name}).out;
    found.pop_back();
    std::filesystem::create_symlink(found, tools / name);
  }
  const std::vector<std::string> command{test::program_path("e2e-tests"), "[no-such-tag]"};

  const auto at_home = test::run_process(command, {.environment = {{"PATH", tools.path()}}});
  CHECK(at_home.exit_code == 77);
  CHECK_THAT(at_home.err, mentions("KUBEBUILDER_ASSETS"));

  const auto in_ci =
      test::run_process(command, {.environment = {{"PATH", tools.path()}, {"CI", "true"}}});
  CHECK(in_ci.exit_code == 1);
}

}  // namespace
}  // namespace kubeloop::control_plane_test
