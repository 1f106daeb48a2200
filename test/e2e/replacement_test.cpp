// Children that are made once, replaced, evicted or removed, on the real server and on the fake.
#include <atomic>
#include <kubeloop/api/apps/v1.hpp>
#include <kubeloop/api/batch/v1.hpp>
#include <kubeloop/api/policy/v1.hpp>
#include <kubeloop/object/codec.hpp>
#include <mutex>
#include <string>

#include "e2e/stage.hpp"
#include "support/catch.hpp"

namespace kubeloop::test::replacement_test {
namespace {

using api::apps::v1::StatefulSet;
using api::batch::v1::Job;
using api::core::v1::Pod;
using api::core::v1::Secret;
using api::core::v1::Service;
using api::policy::v1::PodDisruptionBudget;

ApiResource parents() { return resource_of<Parent>(); }

/// Applies the child that the Parent has in YAML.
template <class Child>
Script<Parent> replacing(Propagation how) {
  return {.setup = [](ParentSetup& setup) { setup.owns<Child>(); },
          .reconcile = [how](const Parent& parent, ParentContext& context) -> Task<Result> {
            auto child = from_yaml<Child>(parent.data.at("child"));
            child.metadata.name = "child";
            const ContextApplyOptions<Child> options{.replace = how};
            co_await context.apply_owned(child, options);
            co_return Result::done();
          }};
}

void wish(Stage& stage, const std::string& child) {
  stage.apply(parents(), "a", "data: {child: \"" + child + "\"}", "user");
}

/// The same as `running.reconcile`, once the operator's cache has the last wish.
bool comes_to_fail_with(StagedOperator& running, const std::string& words) {
  std::string error;
  const bool failed = eventually([&] {
    error = running.reconcile("a");
    return error.find(words) != std::string::npos;
  });
  if (!failed) UNSCOPED_INFO(error);
  return failed;
}

/// A Secret stands for a Pod, since no controller of workloads runs here.
template <class Owner>
void add_dependent(Stage& stage, const std::string& owner) {
  ObjectMeta metadata{.namespace_ = stage.space()};
  set_controller(metadata, from_json<Owner>(stage.at(resource_of<Owner>(), owner)));
  stage.create(resource_of<Secret>(), "dependent", to_yaml(Secret{.metadata = metadata}));
}

std::string members(const std::string& size, const std::string& replicas = "1") {
  return "spec: {serviceName: s, replicas: " + replicas +
         ", selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: "
         "{containers: [{name: c, image: i}]}}, volumeClaimTemplates: [{metadata: {name: d}, spec: "
         "{accessModes: [ReadWriteOnce], resources: {requests: {storage: " +
         size + "}}}}]}";
}

TEST_CASE("new claim templates replace a StatefulSet, whoever finishes that", "[replace]") {
  Stage stage(GENERATE(Server::real, Server::fake));
  const ApiResource sets = resource_of<StatefulSet>();
  const auto has_size = [&](const char* size) {
    return stage.at(sets, "child",
                    "/spec/volumeClaimTemplates/0/spec/resources/requests/storage") == size;
  };
  {
    // It can do nothing more once its delete has reached the server.
    std::atomic<bool> is_dead = false;
    const Interceptor dying = [&](RoundTripper& next, HttpRequest request) -> Task<HttpResponse> {
      if (is_dead) throw TimeoutError("dead");
      is_dead = request.method == HttpMethod::delete_;
      co_return co_await next.round_trip(std::move(request));
    };
    StagedOperator first(stage, "shop", replacing<StatefulSet>(Propagation::orphan), dying);
    wish(stage, members("1Gi"));
    REQUIRE(first.settle("a", [&] { return has_size("1Gi"); }) == "");
    add_dependent<StatefulSet>(stage, "child");
    const Json uid = stage.at(sets, "child", "/metadata/uid");

    wish(stage, members("1Gi", "2"));
    CHECK(first.settle("a", [&] { return stage.at(sets, "child", "/spec/replicas") == 2; }) == "");
    wish(stage, members("2Gi", "-1"));
    CHECK(comes_to_fail_with(first, "spec.replicas"));
    CHECK(stage.at(sets, "child", "/metadata/uid") == uid);
    CHECK(stage.at(sets, "child", "/metadata/deletionTimestamp").is_null());

    wish(stage, members("2Gi"));
    REQUIRE(eventually([&] { return !stage.has(sets, "child"); }));
  }
  StagedOperator second(stage, "shop", replacing<StatefulSet>(Propagation::orphan));
  CHECK(second.settle("a", [&] { return has_size("2Gi"); }) == "");
  CHECK(stage.has(resource_of<Secret>(), "dependent"));
  // With no help from the test.
  wish(stage, members("3Gi"));
  CHECK(eventually([&] { return has_size("3Gi"); }));
}

TEST_CASE("a new template replaces a Job and its dependents", "[replace]") {
  Stage stage(GENERATE(Server::real, Server::fake));
  StagedOperator running(stage, "shop", replacing<Job>(Propagation::foreground));
  const auto run = [&](const std::string& image) {
    wish(stage, "spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: " +
                    image + "}]}}}");
    return running.settle("a", [&] {
      return stage.at(resource_of<Job>(), "child", "/spec/template/spec/containers/0/image") ==
             Json(image);
    });
  };
  REQUIRE(run("one") == "");
  add_dependent<Job>(stage, "child");
  CHECK(run("two") == "");
  CHECK(!stage.has(resource_of<Secret>(), "dependent"));
}

TEST_CASE("a new cluster IP replaces a Service, unless it is taken", "[replace]") {
  Stage stage(GENERATE(Server::real, Server::fake));
  const ApiResource services = resource_of<Service>();
  const auto address_of = [&](const std::string& name) {
    const Json address = stage.at(services, name, "/spec/clusterIP");
    return address.is_string() ? std::string(address.get_string()) : "";
  };
  stage.create(services, "other", "spec: {type: NodePort, ports: [{port: 80}]}");
  const std::string taken = address_of("other");
  StagedOperator running(stage, "shop", replacing<Service>(Propagation::background));
  wish(stage, "spec: {type: NodePort, ports: [{port: 80}]}");
  REQUIRE(running.settle("a", [&] { return stage.has(services, "child"); }) == "");
  const Json uid = stage.at(services, "child", "/metadata/uid");
  const std::string port = write_json(stage.at(services, "child", "/spec/ports/0/nodePort"));

  // It keeps its node port, which only the old Service holds.
  wish(stage, "spec: {type: NodePort, clusterIP: " + taken +
                  ", ports: [{port: 80, nodePort: " + port + "}]}");
  CHECK(comes_to_fail_with(running, "already allocated"));
  CHECK(stage.at(services, "child", "/metadata/uid") == uid);
  stage.remove(services, "other");
  CHECK(running.settle("a", [&] { return address_of("child") == taken; }) == "");
  CHECK(!mentions("address-trial").match(stage.names(services)));

  wish(stage, "spec: {clusterIP: None, ports: [{port: 80}]}");
  CHECK(running.settle("a", [&] { return address_of("child") == "None"; }) == "");
}

TEST_CASE("a Service is not replaced for a node port that is taken", "[replace]") {
  Stage stage(GENERATE(Server::real, Server::fake));
  const ApiResource services = resource_of<Service>();
  const std::string plain = "spec: {type: NodePort, ports: [{port: 80}]}";
  stage.create(services, "other", plain);
  stage.create(services, "former", plain);
  StagedOperator running(stage, "shop", replacing<Service>(Propagation::background));
  wish(stage, plain);
  REQUIRE(running.settle("a", [&] { return stage.has(services, "child"); }) == "");
  const Json before = stage.at(services, "child");
  const std::string address(stage.at(services, "former", "/spec/clusterIP").as_string());
  const std::string port = write_json(stage.at(services, "other", "/spec/ports/0/nodePort"));
  stage.remove(services, "former");

  wish(stage, "spec: {type: NodePort, clusterIP: " + address +
                  ", ports: [{port: 80, nodePort: " + port + "}]}");
  CHECK(comes_to_fail_with(running, "already allocated"));
  CHECK(stage.at(services, "child") == before);
}

TEST_CASE("a policy that forbids the update, or the new child, keeps the old one", "[replace]") {
  if (kubernetes_minor_version() < 30) return;  // No such policies yet.
  Stage stage(Server::real);
  const std::string verb = GENERATE("UPDATE", "CREATE");
  const ApiResource sets = resource_of<StatefulSet>();
  StagedOperator running(stage, "shop", replacing<StatefulSet>(Propagation::background));
  wish(stage, members("1Gi"));
  REQUIRE(running.settle("a", [&] { return stage.has(sets, "child"); }) == "");
  const Json before = stage.at(sets, "child");

  const std::string start =
      "apiVersion: admissionregistration.k8s.io/v1\nmetadata: {name: " + stage.space() +
      "}\nkind: ValidatingAdmissionPolicy";
  const std::string policy =
      start +
      "\nspec: {validations: [{expression: 'false', message: frozen}], matchConstraints: "
      "{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: " +
      stage.space() +
      "}}, resourceRules: [{apiGroups: [apps], apiVersions: [v1], resources: [statefulsets], "
      "operations: [" +
      verb + "]}]}}\n---\n" + start +
      "Binding\nspec: {validationActions: [Deny], policyName: " + stage.space() + "}";
  const ControlPlane& plane = shared_control_plane();
  plane.kubectl({"create", "-f", "-"}, policy);
  const auto is_in_force = [&] {
    const std::string other = "{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: " +
                              std::string(verb == "UPDATE" ? "child" : "other") + "}, " +
                              members("1Gi", "3") + "}";
    return plane.try_kubectl({"apply", "--dry-run=server", "-n", stage.space(), "-f", "-"}, other)
               .err.find("frozen") != std::string::npos;
  };
  REQUIRE(eventually(is_in_force));

  wish(stage, verb == "UPDATE" ? members("1Gi", "2") : members("2Gi"));
  CHECK(comes_to_fail_with(running, "frozen"));
  CHECK(stage.at(sets, "child") == before);
  plane.kubectl({"delete", "-f", "-"}, policy);
}

TEST_CASE("a Service that tried an address goes, though the operator died", "[replace]") {
  Stage stage(GENERATE(Server::real, Server::fake));
  const ApiResource services = resource_of<Service>();
  stage.create(services, "other", "spec: {ports: [{port: 80}]}");
  const std::string address(stage.at(services, "other", "/spec/clusterIP").as_string());
  std::atomic<bool> is_dead = false;
  const Interceptor dying = [&](RoundTripper& next, HttpRequest request) -> Task<HttpResponse> {
    is_dead = is_dead || request.method == HttpMethod::delete_;
    if (is_dead) throw TimeoutError("dead");
    co_return co_await next.round_trip(std::move(request));
  };
  StagedOperator running(stage, "shop", replacing<Service>(Propagation::background), dying);
  wish(stage, "spec: {ports: [{port: 80}]}");
  REQUIRE(running.settle("a", [&] { return stage.has(services, "child"); }) == "");
  stage.remove(services, "other");
  wish(stage, "spec: {clusterIP: " + address + ", ports: [{port: 80}]}");
  REQUIRE(eventually([&] { return is_dead.load(); }));
  CHECK(eventually([&] { return !mentions("address-trial").match(stage.names(services)); }));
  CHECK(stage.has(services, "child"));
}

TEST_CASE("a password that was once applied outlasts the applies after it is ensured", "[ensure]") {
  Stage stage(GENERATE(Server::real, Server::fake));
  const auto applying = [](const char* entry, bool ensures) {
    return Script<Parent>{
        .setup = [](ParentSetup& setup) { setup.owns<Secret>(); },
        .reconcile = [entry, ensures](const Parent&, ParentContext& context) -> Task<Result> {
          const auto make = [] { return Secret(); };
          if (ensures) co_await context.ensure_owned<Secret>("login", make);
          const Secret login{.metadata = {.name = "login"}, .data = {{entry, "x"}}};
          co_await context.apply_owned(login);
          co_return Result::done();
        }};
  };
  stage.create(parents(), "a", "{}");
  REQUIRE(StagedOperator(stage, "shop", applying("password", false)).settle("a") == "");
  REQUIRE(StagedOperator(stage, "shop", applying("host", true)).settle("a") == "");
  REQUIRE(StagedOperator(stage, "shop", applying("port", true)).settle("a") == "");
  const JsonObject data = stage.at(resource_of<Secret>(), "login", "/data").as_object();
  CHECK(data.contains("password"));
  CHECK(data.contains("port"));
  CHECK_FALSE(data.contains("host"));
}

TEST_CASE("a password survives a lost reply, a new operator and a new owner", "[ensure]") {
  Stage stage(GENERATE(Server::real, Server::fake));
  const ApiResource secrets = resource_of<Secret>();
  std::atomic<int> made = 0;
  const Script<Parent> script{
      .setup = [](ParentSetup& setup) { setup.owns<Secret>(); },
      .reconcile = [&](const Parent&, ParentContext& context) -> Task<Result> {
        const auto make = [&] {
          ++made;
          return Secret{.data = {{"password", random_token()}}};
        };
        const auto login = co_await context.ensure_owned<Secret>("login", make, {.adopt = true});
        static_cast<void>(checksum(*login));
        co_return Result::done();
      }};
  const Interceptor losing = [](RoundTripper& next, HttpRequest request) -> Task<HttpResponse> {
    const bool is_create = request.method == HttpMethod::post;
    HttpResponse response = co_await next.round_trip(std::move(request));
    if (is_create) throw TimeoutError("lost");
    co_return response;
  };
  stage.create(parents(), "a", "{}");
  REQUIRE(StagedOperator(stage, "shop", script, losing).settle("a") == "");
  const Json data = stage.at(secrets, "login", "/data");

  stage.remove(parents(), "a", Propagation::orphan);
  REQUIRE(eventually([&] { return !stage.has(parents(), "a"); }));
  stage.create(parents(), "a", "{}");
  StagedOperator second(stage, "shop", script);
  CHECK(second.settle("a") == "");
  CHECK(stage.at(secrets, "login", "/data") == data);
  CHECK(stage.at(secrets, "login", "/metadata/ownerReferences/0/uid") ==
        stage.at(parents(), "a", "/metadata/uid"));

  stage.merge(secrets, "login", "data: {.checksum-key: null}");
  CHECK(second.settle("a", [&] {
    return stage.at(secrets, "login", "/data").as_object().size() == 2;
  }) == "");
  CHECK(stage.at(secrets, "login", "/data/password") == data.at("password"));
  CHECK(made == 1);
}

TEST_CASE("an eviction obeys the budget, and hits only that very Pod", "[evict]") {
  Stage stage(GENERATE(Server::real, Server::fake));
  const ApiResource pods = resource_of<Pod>();
  const ApiResource budgets = resource_of<PodDisruptionBudget>();
  const auto start_pod = [&] {
    stage.create(pods, "p",
                 "{metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: i}]}}");
    stage.merge_status(pods, "p", "{phase: Running, conditions: [{type: Ready, status: 'True'}]}");
  };
  start_pod();
  const auto first = from_json<Pod>(stage.at(pods, "p"));
  stage.create(budgets, "b", "spec: {minAvailable: 1, selector: {matchLabels: {a: b}}}");

  std::mutex mutex;
  Evicted last;
  stage.create(parents(), "a", "{}");
  StagedOperator running(
      stage, "shop",
      Script<Parent>{.setup = [](ParentSetup& setup) { setup.evicts(); },
                     .reconcile = [&](const Parent&, ParentContext& context) -> Task<Result> {
                       const Evicted evicted = co_await context.evict(first);
                       const std::scoped_lock lock(mutex);
                       last = evicted;
                       co_return Result::done();
                     }});
  const auto evict = [&] {
    CHECK(running.reconcile("a") == "");
    const std::scoped_lock lock(mutex);
    return last;
  };
  // The real server first says that no controller has seen the budget.
  CHECK(evict().outcome == EvictOutcome::refused);
  const std::string counts = "{observedGeneration: 1, desiredHealthy: 1, expectedPods: 2, ";
  stage.merge_status(budgets, "b", counts + "currentHealthy: 1, disruptionsAllowed: 0}");
  const Evicted refusal = evict();
  CHECK(!refusal);
  CHECK_THAT(refusal.message, mentions("budget b needs 1 healthy pods"));
  CHECK(stage.has(pods, "p"));

  stage.merge_status(budgets, "b", counts + "currentHealthy: 2, disruptionsAllowed: 1}");
  CHECK(evict().outcome == EvictOutcome::evicted);
  CHECK(!stage.has(pods, "p"));
  CHECK(evict().outcome == EvictOutcome::gone);
  stage.remove(budgets, "b");
  start_pod();
  CHECK(evict().outcome == EvictOutcome::gone);
  CHECK(stage.has(pods, "p"));
}

TEST_CASE("remove takes the dependents along unless it is to orphan them", "[children]") {
  Stage stage(GENERATE(Server::real, Server::fake));
  const auto how = GENERATE(Propagation::orphan, Propagation::foreground);
  const ApiResource secrets = resource_of<Secret>();
  stage.create(secrets, "doomed", "{}");
  add_dependent<Secret>(stage, "doomed");
  const auto doomed = from_json<Secret>(stage.at(secrets, "doomed"));
  stage.create(parents(), "a", "{}");
  StagedOperator running(
      stage, "shop",
      Script<Parent>{.setup = [](ParentSetup& setup) { setup.writes<Secret>(); },
                     .reconcile = [&](const Parent&, ParentContext& context) -> Task<Result> {
                       co_await context.remove(doomed, how);
                       co_return Result::done();
                     }});
  const std::string left = how == Propagation::orphan ? "dependent " : "";
  CHECK(eventually([&] { return stage.names(secrets) == left; }));
}

}  // namespace
}  // namespace kubeloop::test::replacement_test
