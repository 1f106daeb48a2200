// Helm judges what `OPERATOR chart` writes. It is given no cluster.
#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <kubeloop/manager/run_operator.hpp>
#include <kubeloop/object/codec.hpp>
#include <kubeloop/object/manifest.hpp>
#include <kubeloop/object/selector.hpp>
#include <map>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "observe/monitoring.hpp"
#include "support/catch.hpp"
#include "support/certificates.hpp"
#include "support/helm.hpp"
#include "support/scripted_reconciler.hpp"
#include "support/seeds.hpp"

namespace kubeloop::test::chart_test {

constexpr const char* awkward =
    "{{ fail \"x\" }} {{{ 'a' \"b\" \\n $(HOME) $$ <no value> # é\u2028\x7f\r\n---\nkind: Secret\n";

struct Till {
  ObjectMeta metadata{};
};
struct OldTill {
  ObjectMeta metadata{};
};
KUBELOOP_RESOURCE(Till, "test.example.com", "v1", "tills", .storage().description(awkward))
KUBELOOP_RESOURCE(OldTill, "test.example.com", "v1beta1", "tills", .kind("Till"))

namespace {

using api::core::v1::ConfigMap;
using api::core::v1::Pod;
using api::core::v1::Secret;
using Words = std::vector<std::string>;
using Objects = std::map<std::string, Json>;

Words operator+(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

struct Printed {
  int code = 0;
  std::string out{};
};

Printed run(const Words& words, const std::function<void(Manager&)>& configure,
            OperatorOptions options) {
  std::vector<const char*> arguments{"shop"};
  for (const std::string& word : words) arguments.push_back(word.c_str());
  const std::ostringstream out;
  std::streambuf* const usual = std::cout.rdbuf(out.rdbuf());
  const int code = run_operator(static_cast<int>(arguments.size()), arguments.data(), configure,
                                std::move(options));
  std::cout.rdbuf(usual);
  return {code, out.str()};
}

/// An operator with all that bears on its installation.
Printed shop(const Words& words) {
  std::string motto = "from the environment";
  std::string vault = "vault";
  std::string mode = "plain";
  bool polite = true;
  int tills = 3;
  double tax = 0.2;
  Duration pause = std::chrono::seconds(90);
  Words aisles;
  const auto flags = [&](Flags& own) {
    own.add("--motto", motto, awkward);
    own.add("--vault", vault, "");
    own.add("--mode", mode, "");
    own.add("--polite", polite, "");
    own.add("--tills", tills, "");
    own.add("--tax", tax, "");
    own.add("--pause", pause, "");
    own.add("--aisle", aisles, "");
  };
  const auto setup = [&](WidgetSetup& declare) {
    declare.owns<ConfigMap>();
    declare.reads<Secret>({.namespaces = {vault}});
    declare.permits({.resource = "pods/eviction", .verbs = {"create"}, .own_namespace = true});
    declare.finalizer("example.com/f");
    declare.shard_by_key();
  };
  const auto configure = [&](Manager& manager) {
    if (mode != "plain" && mode != "fancy") std::exit(3);
    manager.installs<Widget>();
    manager.add<ScriptedReconciler<>>(Script<>{.setup = setup});
    manager.add_validator<Pod>(
        {.on_write = [](const Pod&, Admission&) { return Verdict::allow(); }});
    manager.add_conversion<Till, OldTill>([](const Till&, OldTill&, WebhookContext&) {},
                                          [](const OldTill&, Till&, WebhookContext&) {});
  };
  return run(words, configure, {.description = awkward, .flags = flags, .version = "v1.2.3"});
}

/// An operator with nothing but a controller.
Printed kiosk(const Words& words, ManagerOptions options = {}) {
  const auto configure = [](Manager& manager) {
    manager.installs<Widget>();
    manager.add<ScriptedReconciler<>>(Script<>{});
  };
  return run(words, configure, {.manager = std::move(options)});
}

/// Flags of different names may come in any order, and a selector can be spelt in several ways.
void normalize(Json& value) {
  if (JsonArray* items = value.if_array()) {
    std::ranges::for_each(*items, normalize);
  } else if (JsonObject* fields = value.if_object()) {
    for (auto& field : *fields) normalize(field.value());
    if (Json* list = fields->if_contains("args")) {
      std::map<std::string, Words> by_name;
      for (const std::string& word : from_json<Words>(*list)) {
        by_name[word.substr(0, word.find('='))].push_back(word);
      }
      *list = to_json(by_name);
    } else if (Json* selector = fields->if_contains("namespaceSelector")) {
      *selector = to_json(Selector(from_json<LabelSelector>(*selector)).to_label_selector());
    }
  }
}

/// `kept` says that every CRD must have the annotation that saves it from `helm uninstall`.
Objects objects_of(const std::string& text, bool kept) {
  Objects objects;
  for (DynamicObject& object : parse_manifest(text)) {
    if (kept && object.kind == "CustomResourceDefinition") {
      REQUIRE(object.metadata.annotations["helm.sh/resource-policy"] == "keep");
      object.metadata.annotations.erase("helm.sh/resource-policy");
    }
    Json json = to_json(object);
    normalize(json);
    const std::string name = object.kind + ' ' + key_of(object).to_string();
    CAPTURE(name);
    REQUIRE_FALSE(objects.contains(name));
    objects[name] = std::move(json);
  }
  return objects;
}

void check_same(const ProcessResult& rendered, const Printed& printed) {
  INFO(rendered.err);
  REQUIRE(rendered.exit_code == 0);
  REQUIRE(printed.code == 0);
  Objects given = objects_of(rendered.out, true);
  const Objects wanted = objects_of(printed.out, false);
  for (const auto& [name, object] : wanted) CHECK(write_yaml(given[name]) == write_yaml(object));
  for (const auto& [name, object] : given) {
    if (!wanted.contains(name)) FAIL_CHECK("only the chart has " << name);
  }
}

ProcessResult render(const std::string& helm, const TemporaryDirectory& chart,
                     const std::string& values, const Words& more = {}) {
  return run_process(Words{helm, "template", "any-release", chart.path(), "--values=-"} + more,
                     {.input = values});
}

Words manifests_in(const std::string& space) {
  return {"manifests", "--namespace=" + space, "--create-namespace=false", "--log-level=info",
          "--log-format=text"};
}

const TemporaryDirectory& shop_chart() {
  static const TemporaryDirectory folder;
  static const Printed written =
      shop({"chart", "--out", folder.path(), "--image=example.com:5000/shop:1"});
  REQUIRE(written.code == 0);
  return folder;
}

TEST_CASE("a chart gives the objects that manifests prints with the matching flags", "[chart]") {
  const auto newer = helm_program(4);
  const auto older = helm_program(3);
  if (!newer || !older) return;
  TemporaryDirectory files;
  const std::string pem = CertificateAuthority().pem();
  struct Setting {
    std::string values{};
    Words flags{};
  };
  const Words spaces{"shop-system", "vault", "web", "kube-system"};
  const std::vector<std::vector<Setting>> dimensions{
      {{},
       {"watchNamespaces: [web]", {"--watch-namespace=web"}},
       {"watchNamespaces: [web, '123', db]", {"--watch-namespace=123,db,web"}},
       {"watchNamespaces: [vault, web]", {"--watch-namespace=vault,web"}},
       {"watchNamespaces: [kube-system]", {"--watch-namespace=kube-system"}}},
      {{"", {"--webhook-own-cert"}},
       {"webhooks: {certificates: cert-manager}"},
       {"webhooks: {certificates: provided, caBundle: " + write_json(Json(pem)) + '}',
        {"--webhook-ca", files.write("ca.crt", pem)}}},
      {{}, {"shards: {enabled: true}", {"--shard"}}},
      {{},
       {"metrics: {enabled: true}", {"--metrics-bind-address=:8443"}},
       {"metrics: {enabled: true, secure: false, port: 80}",
        {"--metrics-bind-address=:80", "--metrics-secure=false"}}},
      {{}, {"replicas: 3", {"--replicas=3"}}},
      {{},
       {"crds: {install: false}", {"--skip-crd=widgets.test.example.com,tills.test.example.com"}}},
      {{}, {"rbac: {aggregate: true}", {"--aggregate-roles"}}}};

  // Every 20 rounds put each namespace with each list of watched ones, and 2,880 try everything.
  for (int round = 0; round < asked_seeds().value_or(20); ++round) {
    std::size_t number = static_cast<std::size_t>(round) * 1541;
    const auto pick = [&number](const auto& options) {
      return options.at(std::exchange(number, number / options.size()) % options.size());
    };
    const std::string space = pick(spaces);
    Setting all{"image: {tag: '2'}\n",
                manifests_in(space) + Words{"--image=example.com:5000/shop:2"}};
    for (const std::vector<Setting>& dimension : dimensions) {
      const Setting setting = pick(dimension);
      all = {all.values + setting.values + '\n', all.flags + setting.flags};
    }
    CAPTURE(space, all.values);
    check_same(render(round % 3 == 2 ? *older : *newer, shop_chart(), all.values, {"-n", space}),
               shop(all.flags));
  }
}

TEST_CASE("a chart passes a strict lint, and users' text stays text in it", "[chart]") {
  const auto helm = helm_program(GENERATE(3, 4));
  if (!helm) return;
  const ProcessResult linted = run_process({*helm, "lint", "--strict", shop_chart().path()});
  INFO(linted.out << linted.err);
  CHECK(linted.exit_code == 0);
  const Json about = parse_yaml(run_process({*helm, "show", "chart", shop_chart().path()}).out);
  CHECK(about.at("version") == "1.2.3");
  CHECK(about.at("appVersion") == "v1.2.3");
  CHECK(parse_yaml(read_file(shop_chart() / "Chart.yaml")).at("description") == awkward);
  CHECK_THAT(read_file(shop_chart() / "values.yaml"),
             mentions("  # pause: \"1m30s\"\n") && !mentions("from the environment"));

  const Words manifests =
      manifests_in("default") + Words{"--image=example.com:5000/shop:1", "--webhook-own-cert"};
  Json values = parse_yaml(
      "flags: {polite: false, tills: 1000000, tax: 0.25, pause: 1h, mode: fancy, "
      "aisle: [z, 'true', -a]}");
  values.at("flags").as_object()["motto"] = awkward;
  check_same(render(*helm, shop_chart(), write_yaml(values)),
             shop(manifests + Words{"--polite=false", "--tills=1000000", "--tax=0.25", "--pause=1h",
                                    "--mode=fancy", "--aisle=z,true,-a", "--motto", awkward}));
  check_same(render(*helm, shop_chart(), "",
                    {"--set=flags.polite=true,flags.tills=0,flags.tax=1.5,flags.motto="}),
             shop(manifests + Words{"--polite", "--tills=0", "--tax=1.5", "--motto", ""}));
}

TEST_CASE("values reach the Pod", "[chart]") {
  const auto helm = helm_program(4);
  if (!helm) return;
  const Json values = parse_yaml(R"(
    image: {repository: other, tag: "@sha256:0123456789abcdef0123456789abcdef", pullPolicy: Never}
    webhooks: {certificates: cert-manager}
    resources: {limits: {memory: 1Gi}}
    imagePullSecrets: [{name: registry}]
    nodeSelector: {disk: "{{ fast }}"}
    tolerations: [{key: spot}]
    affinity: {nodeAffinity: {}}
    topologySpreadConstraints: []
    priorityClassName: high
    podLabels: {team: "1"}
    podAnnotations: {note: "a\n---\nb: {{ c }}\n"}
    env: [{name: A, value: b}]
    envFrom: [{secretRef: {name: tracing}}]
    volumes: [{name: scratch, emptyDir: {}}]
    volumeMounts: [{name: scratch, mountPath: /tmp}]
    serviceAccount: {annotations: {role: arn}})");
  const ProcessResult rendered = render(*helm, shop_chart(), write_yaml(values));
  INFO(rendered.err);
  const Objects objects = objects_of(rendered.out, true);
  const Json& pod = objects.at("Deployment default/shop").at_pointer("/spec/template");
  const Json& spec = pod.at("spec");
  const Json& container = spec.at("containers").at(0);
  for (const char* key : {"imagePullSecrets", "nodeSelector", "tolerations", "priorityClassName"}) {
    CHECK(spec.at(key) == values.at(key));
  }
  for (const char* key : {"env", "envFrom"}) CHECK(container.at(key) == values.at(key));
  CHECK(container.at("image") == "other@sha256:0123456789abcdef0123456789abcdef");
  CHECK(container.at("imagePullPolicy") == "Never");
  CHECK(container.at("resources") ==
        parse_yaml("{limits: {memory: 1Gi}, requests: {cpu: 100m, memory: 256Mi}}"));
  CHECK(container.at("volumeMounts").at(1) == values.at("volumeMounts").at(0));
  CHECK(spec.at("volumes").at(1) == values.at("volumes").at(0));
  CHECK(spec.at("affinity").as_object().size() == 2);
  CHECK_FALSE(spec.as_object().contains("topologySpreadConstraints"));
  CHECK(pod.at_pointer("/metadata/labels/team") == "1");
  CHECK(pod.at_pointer("/metadata/annotations") == values.at("podAnnotations"));
  CHECK(objects.at("ServiceAccount default/shop").at_pointer("/metadata/annotations/role") ==
        "arn");
}

TEST_CASE("the dashboard and the alerts keep their own templates", "[chart]") {
  const auto helm = helm_program(4);
  if (!helm) return;
  const ProcessResult rendered = render(
      *helm, shop_chart(),
      "metrics: {dashboard: {enabled: true}, alerts: {enabled: true, labels: {release: a}}}");
  INFO(rendered.err);
  const Objects objects = objects_of(rendered.out, true);
  const Json& alerts = objects.at("PrometheusRule default/shop");
  CHECK(write_yaml(alerts.at("spec")) == write_yaml(detail::alert_rules("shop-metrics")));
  CHECK(alerts.at_pointer("/metadata/labels/release") == "a");
  const Json& dashboard = objects.at("ConfigMap default/shop-dashboard");
  CHECK(dashboard.at_pointer("/data/shop.json").as_string() ==
        write_json(detail::grafana_dashboard("shop")));
  CHECK(dashboard.at_pointer("/metadata/labels/grafana_dashboard") == "1");
}

TEST_CASE("values that could not work are refused, with the cause", "[chart]") {
  static const auto helm = helm_program(4);
  if (!helm) return;
  const auto [values, cause] = GENERATE(table<const char*, const char*>({
      {"replica: 2", "'replica' not allowed"},
      {"image: {tag: 1.10}", "/image/tag"},
      {"image: {repository: 'shop:1'}", "/image/repository"},
      {"image: {repository: ''}", "set image.repository"},
      {"watchNamespaces: ['a\"\n b: c']", "/watchNamespaces/0"},
      {"metrics: {port: 9443}", "/metrics/port"},
      {"podLabels: {app.kubernetes.io/name: x}", "app.kubernetes.io/name"},
      {"flags: {tills: many}", "/flags/tills"},
      {"flags: {pause: 5 minutes}", "/flags/pause"},
      {"flags: {aisle: ['a,b']}", "/flags/aisle/0"},
      {"flags: {watch-namespace: [a]}", "'watch-namespace' not allowed"},
      {"flags: {vault: other}", "--vault changes the roles"},
      {"webhooks: {certificates: provided}", "needs its CA"},
      {"webhooks: {caBundle: '-----BEGIN PRIVATE KEY-----'}", "holds a private key"},
  }));
  const ProcessResult rendered = render(*helm, shop_chart(), values);
  CHECK(rendered.exit_code == 1);
  CHECK_THAT(rendered.err, mentions(cause));
}

TEST_CASE("the flags that a chart is written with are its defaults, or stay", "[chart]") {
  const auto helm = helm_program(4);
  if (!helm) return;
  const TemporaryDirectory chart;
  const Words flags{"--image=shop@sha256:" + std::string(64, 'a'),
                    "--watch-namespace=db,web",
                    "--metrics-bind-address=127.0.0.1:80",
                    "--debug-endpoint",
                    "--shard",
                    "--replicas=2",
                    "--memory=1Gi",
                    "--webhook-own-cert",
                    "--leader-elect-lease-duration=1m",
                    "--vault=safe",
                    "--mode=fancy",
                    "--aisle=b,a",
                    "--motto",
                    awkward};
  REQUIRE(shop(Words{"chart", "--out", chart.path(), "--fixed-flag=mode"} + flags).code == 0);
  check_same(render(*helm, chart, ""), shop(manifests_in("default") + flags));
  CHECK_THAT(render(*helm, chart, "flags: {mode: plain}").err, mentions("--mode changes"));
  CHECK_THAT(render(*helm, chart, "metrics: {enabled: false}").err,
             mentions("--debug-endpoint needs"));
}

TEST_CASE("a chart knows what its program has built in, and what that cannot do", "[chart]") {
  const auto helm = helm_program(4);
  if (!helm) return;
  const ManagerOptions built_in{.name = "kiosk",
                                .namespaces = {"web"},
                                .observe = {.metrics_address = ":80", .metrics_secure = false}};
  const TemporaryDirectory chart;
  REQUIRE(kiosk({"chart", "--out", chart.path(), "--leader-elect=false"}, built_in).code == 0);
  CHECK(run_process({*helm, "lint", "--strict", chart.path()}).exit_code == 0);
  const auto rendered = [&](const char* values) {
    return render(*helm, chart, values, {"--set=image.repository=kiosk"});
  };
  check_same(
      rendered("{metrics: {enabled: false}, watchNamespaces: [db]}"),
      kiosk(manifests_in("default") + Words{"--image=kiosk", "--leader-elect=false",
                                            "--watch-namespace=db", "--metrics-bind-address=0"},
            built_in));
  CHECK_THAT(rendered("watchNamespaces: []").err, mentions("/watchNamespaces"));
  CHECK_THAT(rendered("replicas: 2").err, mentions("several replicas need leader election"));
  CHECK_THAT(rendered("shards: {enabled: true}").err, mentions("cannot shard"));
}

TEST_CASE("a chart that could not be installed is not written", "[chart]") {
  const TemporaryDirectory chart;
  const std::string flag =
      GENERATE(as<std::string>(), "--image=Shop", "--chart-version=1.2", "--chart-version=1.02.3",
               "--chart-version=1.2.3-", "--shard", "--watch-namespace=a/b", "--fixed-flag=none");
  CAPTURE(flag);
  CHECK(kiosk({"chart", "--out", chart.path(), flag}).code == 2);
  CHECK(std::filesystem::is_empty(chart.path()));
}

TEST_CASE("an operator says its version, unless that flag is its own", "[chart]") {
  CHECK_THAT(shop({"--version"}).out, Catch::Matchers::StartsWith("shop v1.2.3 (kubeloop "));
  CHECK_THAT(kiosk({"--version"}).out, Catch::Matchers::StartsWith("shop (kubeloop "));
  std::string own;
  const auto flags = [&own](Flags& added) { added.add("--version", own, ""); };
  CHECK(run({"--version=7", "crds"}, [](Manager&) {}, {.flags = flags}).code == 0);
  CHECK(own == "7");
}

}  // namespace
}  // namespace kubeloop::test::chart_test
