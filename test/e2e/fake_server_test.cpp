#include <csignal>

#include "support/catch.hpp"
#include "support/control_plane.hpp"
#include "support/paths.hpp"

namespace kubeloop::fake_server_test {
namespace {

using test::ProcessResult;

constexpr std::string_view widget_definition = R"(
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {plural: widgets, kind: Widget, shortNames: [wd]}
  versions:
  - name: v1
    served: true
    storage: true
    subresources:
      status: {}
      scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas}
    additionalPrinterColumns: [{name: Colour, type: string, jsonPath: .spec.colour}]
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties: {colour: {type: string}, replicas: {type: integer, default: 1}}
          status: {type: object, properties: {replicas: {type: integer}}}
)";

std::string widget(const std::string& spec) {
  return "{apiVersion: example.com/v1, kind: Widget, metadata: {name: w}, spec: {" + spec + "}}";
}

std::string deployment(const std::string& containers) {
  return R"(
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: )" +
         containers;
}

/// `kubeloop fake-server`, and the real kubectl pointed at it.
class FakeServer {
 public:
  FakeServer() { server_.wait_for_line("serving"); }
  FakeServer(const FakeServer&) = delete;
  FakeServer& operator=(const FakeServer&) = delete;

  [[nodiscard]] std::vector<std::string> command(const std::vector<std::string>& arguments) const {
    std::vector<std::string> line{test::shared_control_plane().kubectl_command({}).front(),
                                  "--kubeconfig=" + kubeconfig_,
                                  "--cache-dir=" + (files_ / "cache").string()};
    line.insert(line.end(), arguments.begin(), arguments.end());
    return line;
  }

  [[nodiscard]] ProcessResult attempt(const std::vector<std::string>& arguments,
                                      std::string_view input = {}) const {
    return test::run_process(command(arguments), {.input = "---\n" + std::string(input)});
  }

  /// The output of a kubectl that must succeed with no warning.
  std::string kubectl(const std::vector<std::string>& arguments,
                      std::string_view input = {}) const {
    const ProcessResult result = attempt(arguments, input);
    INFO(result.err);
    REQUIRE(result.err.empty());
    REQUIRE(result.exit_code == 0);
    return result.out;
  }

  std::string field(const std::string& object, const std::string& path) const {
    return kubectl({"get", object, "--show-managed-fields", "-o", "jsonpath={" + path + "}"});
  }

  void define_widgets() const {
    kubectl({"apply", "-f", "-"}, widget_definition);
    kubectl({"wait", "--for=condition=Established", "crd/widgets.example.com"});
  }

  ProcessResult stop() {
    server_.signal(SIGTERM);
    return server_.wait();
  }

 private:
  test::TemporaryDirectory files_;
  std::string kubeconfig_ = (files_ / "kubeconfig").string();
  test::Process server_{
      {test::program_path("kubeloop"), "fake-server", "--kubeconfig-out", kubeconfig_}};
};

TEST_CASE("kubectl applies, patches, scales and deletes a built-in kind on the fake", "[fake]") {
  FakeServer fake;
  const std::string images = ".spec.template.spec.containers[*].image";
  const std::string two = deployment("[{name: a, image: a1}, {name: b, image: b1}]");
  CHECK_THAT(fake.kubectl({"apply", "-f", "-"}, two), mentions("web created"));
  CHECK_THAT(fake.kubectl({"apply", "-f", "-"}, two), mentions("web unchanged"));
  fake.kubectl({"apply", "-f", "-"}, deployment("[{name: a, image: a2}]"));
  CHECK(fake.field("deploy/web", images) == "a2");

  fake.kubectl({"patch", "deploy/web", "-p",
                R"({"spec":{"template":{"spec":{"containers":[{"name":"c","image":"c1"}]}}}})"});
  CHECK(fake.field("deploy/web", images) == "c1 a2");
  fake.kubectl({"patch", "deploy/web", "--type=json", "-p",
                R"([{"op":"remove","path":"/spec/template/spec/containers/0"}])"});
  CHECK(fake.field("deploy/web", images) == "a2");

  fake.kubectl({"scale", "deploy/web", "--replicas=3"});
  fake.kubectl({"scale", "deploy/web", "--current-replicas=3", "--replicas=4"});
  CHECK_THAT(fake.kubectl({"get", "all"}), mentions("UP-TO-DATE") && mentions("0/4"));

  CHECK_THAT(fake.attempt({"apply", "-f", "-"}, deployment("[{name: a, imag: a}]")).err,
             mentions("unknown field"));
  fake.kubectl({"delete", "deploy/web", "--cascade=foreground"});
  CHECK_THAT(fake.attempt({"get", "deploy/web"}).err, mentions("NotFound"));
}

TEST_CASE("kubectl's server-side apply meets conflicts on the fake, and can force", "[fake]") {
  FakeServer fake;
  fake.kubectl({"apply", "--server-side", "-f", "-"}, deployment("[{name: a, image: a1}]"));
  const std::string other = deployment("[{name: a, image: a2}]");
  CHECK_THAT(fake.attempt({"apply", "--server-side", "--field-manager=x", "-f", "-"}, other).err,
             mentions(R"(conflict with "kubectl")"));
  fake.kubectl({"apply", "--server-side", "--field-manager=x", "--force-conflicts", "-f", "-"},
               other);
  CHECK(fake.field("deploy/web", ".spec.template.spec.containers[0].image") == "a2");
}

TEST_CASE("kubectl works with a custom kind on the fake", "[fake]") {
  FakeServer fake;
  fake.define_widgets();
  fake.kubectl({"apply", "-f", "-"}, widget("colour: red"));
  fake.kubectl({"apply", "-f", "-"}, widget("colour: blue"));
  CHECK_THAT(fake.kubectl({"get", "widgets"}), mentions("COLOUR") && mentions("blue"));
  CHECK_THAT(fake.attempt({"apply", "-f", "-"}, widget("color: red")).err,
             mentions(R"(unknown field "spec.color")"));

  fake.kubectl({"apply", "--server-side", "-f", "-"}, widget("colour: green"));
  CHECK(fake.field("widget/w", ".spec") == R"({"colour":"green","replicas":1})");
  fake.kubectl({"patch", "widget/w", "--type=merge", "-p", R"({"spec":{"colour":"grey"}})"});
  fake.kubectl({"scale", "widget/w", "--replicas=2"});
  CHECK(fake.field("widget/w", ".spec") == R"({"colour":"grey","replicas":2})");
  CHECK_THAT(fake.kubectl({"explain", "widget.spec"}), mentions("colour"));

  fake.kubectl({"delete", "widget/w"});
  CHECK(fake.kubectl({"get", "widgets", "-o", "name"}).empty());
}

TEST_CASE("kubectl applies one object of each kind to the fake, lists and CRDs included",
          "[fake]") {
  FakeServer fake;
  const std::string file = test::source_path("test/e2e/one_of_each.yaml").string();
  // kubectl looks up every kind before it sends anything, so the Gadgets need a second run.
  CHECK_THAT(fake.attempt({"apply", "-f", file}).out, mentions("job.batch/one created"));
  CHECK_THAT(fake.kubectl({"apply", "-f", file}), mentions("gadget.example.com/one created"));
  CHECK_THAT(fake.kubectl({"apply", "--server-side", "--force-conflicts", "-f", file}),
             mentions("job.batch/one"));
  CHECK_THAT(fake.kubectl({"get", "-f", file}), mentions("deployment.apps/one"));
}

TEST_CASE("kubectl watches the fake, which a signal stops while the watch is open", "[fake]") {
  FakeServer fake;
  fake.kubectl({"create", "namespace", "team"});
  fake.kubectl({"create", "configmap", "first", "-n", "team"});
  test::Process watch(fake.command({"get", "cm", "-n", "team", "-w", "--output-watch-events"}));
  watch.wait_for_line("first");
  fake.kubectl({"create", "configmap", "second", "-n", "team", "--from-literal=a=b"});
  CHECK_THAT(watch.wait_for_line("second"), mentions("ADDED"));
  fake.kubectl({"delete", "namespace", "team"});
  CHECK_THAT(watch.wait_for_line("DELETED"), mentions("first"));
  CHECK(fake.stop().exit_code == 0);
}

}  // namespace
}  // namespace kubeloop::fake_server_test
