#include <fmt/core.h>

#include <csignal>
#include <kubeloop/http/server.hpp>
#include <kubeloop/object/json.hpp>

#include <boost/algorithm/string/replace.hpp>

#include "base/base64.hpp"
#include "support/catch.hpp"
#include "support/certificates.hpp"
#include "support/conda_program.hpp"
#include "support/control_plane.hpp"
#include "support/paths.hpp"
#include "support/received_spans.hpp"
#include "support/scripted_server.hpp"
#include "support/socket_loop.hpp"

namespace kubeloop::traces_test {
namespace {

using Variables = std::map<std::string, std::string>;

std::vector<std::string> traced_operator(const std::string& space, std::vector<std::string> flags) {
  flags.insert(flags.begin(), {test::program_path("observed-operator"),
                               "--kubeconfig=" + test::shared_control_plane().kubeconfig().string(),
                               "--watch-namespace=" + space, "--log-format=json",
                               "--log-level=debug", "--health-probe-bind-address=0"});
  return flags;
}

std::string logged(const test::Process& process, std::string_view part, std::string_view field) {
  return std::string(parse_json(process.wait_for_line(part)).at(field).as_string());
}

std::string id_in(const JsonObject& span, std::string_view field) {
  const Json* id = span.if_contains(field);
  return id == nullptr ? ""
                       : test::hexadecimal_id(detail::decode_base64(id->as_string()).value_or(""));
}

/// Each value as JSON, which names its type.
Variables attributes_of(const Json& owner) {
  Variables all;
  if (const Json* attributes = owner.as_object().if_contains("attributes")) {
    for (const Json& pair : attributes->as_array()) {
      all[std::string(pair.at("key").as_string())] = write_json(pair.at("value"));
    }
  }
  return all;
}

/// A configuration that has the server call a webhook, for as long as this lives.
struct Registration {
  std::string objects;

  explicit Registration(std::string printed) : objects(std::move(printed)) {
    test::shared_control_plane().kubectl({"create", "-f", "-"}, objects);
  }
  Registration(const Registration&) = delete;
  Registration& operator=(const Registration&) = delete;
  ~Registration() { test::shared_control_plane().try_kubectl({"delete", "-f", "-"}, objects); }
};

TEST_CASE("a trace goes through the API server to a webhook, and OpenTelemetry reads it",
          "[traces]") {
  const std::optional<std::string> python =
      test::conda_program("opentelemetry-proto=1.45", "python");
  if (!python) return;
  test::ControlPlane& plane = test::shared_control_plane();
  const std::string space = plane.fresh_namespace();
  const test::CertificateAuthority authority;
  test::TemporaryDirectory files;
  const TlsIdentity identity = authority.server();
  const std::string ca = files.write("ca.crt", authority.pem());
  const std::string certificate = files.write("tls.crt", identity.certificate_pem);
  const std::string key = files.write("tls.key", identity.key_pem);

  test::SocketLoop loop;
  const auto collector = std::make_shared<test::ScriptedServer>();
  collector->reply(200, "");
  HttpServer server(loop.loop(), collector,
                    {.identity = identity, .client_ca_pem = authority.pem()});
  const auto serving = loop.spawn(server.run());
  const Variables variables{{"OTEL_EXPORTER_OTLP_ENDPOINT", server.url() + "/otlp"},
                            {"OTEL_EXPORTER_OTLP_HEADERS", "authorization=Bearer%20hunter1"},
                            {"OTEL_EXPORTER_OTLP_COMPRESSION", "gzip"},
                            {"OTEL_EXPORTER_OTLP_CERTIFICATE", ca},
                            {"OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE", certificate},
                            {"OTEL_EXPORTER_OTLP_CLIENT_KEY", key},
                            {"OTEL_RESOURCE_ATTRIBUTES", "team=caf%C3%A9%FF"},
                            {"OTEL_BSP_EXPORT_TIMEOUT", "0"},
                            {"OTEL_BSP_SCHEDULE_DELAY", "1000"}};
  test::Process process(traced_operator(space, {"--validate", "--webhook-bind-address=127.0.0.1:0",
                                                "--webhook-cert-dir=" + files.path().string()}),
                        {.environment = variables});
  const Registration registration(
      test::run_process(
          traced_operator(space, {"--validate", "webhooks", "--webhook-ca", ca, "--url",
                                  logged(process, "serving webhooks", "url")}))
          .out);
  REQUIRE(test::eventually([&] {
    plane.kubectl({"create", "secret", "generic", "probe", "--dry-run=server", "-n", space});
    return process.err().find("reviewed") != std::string::npos;
  }));
  plane.kubectl({"create", "configmap", "blog", "--from-literal=word=hunter2", "-n", space});
  const std::string trace = logged(process, R"("msg":"reconciled")", "trace_id");

  // The batches that hold that reconcile and all its children, which end before it.
  std::map<std::string, JsonObject> spans;
  std::string everything;
  for (std::size_t batch = 0; !spans.contains("reconcile copier"); ++batch) {
    loop.run_until([&] { return collector->requests.size() > batch; });
    collector->reply(200, "");
    const HttpRequest& request = collector->requests[batch];
    CHECK(request.target == "/otlp/v1/traces");
    CHECK(request.headers.get("Authorization") == "Bearer hunter1");
    CHECK(request.headers.get("Content-Type") == "application/x-protobuf");
    CHECK(request.headers.get("Content-Encoding") == "gzip");
    const test::ProcessResult read = test::run_process(
        {*python, test::source_path("test/e2e/otlp_to_json.py")}, {.input = request.body});
    INFO(read.err);
    REQUIRE(read.exit_code == 0);
    everything += read.out;
    const Json of_resource = parse_json(read.out).at("resourceSpans").at(0);
    const Variables resource = attributes_of(of_resource.at("resource"));
    CHECK(resource.at("service.name") == R"({"stringValue":"observed-operator"})");
    CHECK(resource.at("team") == "{\"stringValue\":\"café\uFFFD\"}");
    const Json& of_scope = of_resource.at("scopeSpans").at(0);
    CHECK(of_scope.at("scope").at("name") == "kubeloop");
    for (const Json& span : of_scope.at("spans").as_array()) {
      if (id_in(span.as_object(), "traceId") != trace) continue;
      spans[std::string(span.at("name").as_string())] = span.as_object();
    }
  }
  INFO(everything);
  CHECK_THAT(everything + process.err(), !mentions("hunter") && !mentions("aHVudGVy"));

  const JsonObject& reconcile = spans.at("reconcile copier");
  const JsonObject& copy = spans.at("copy");
  const JsonObject& request = spans.at("PATCH secrets");
  const JsonObject& review = spans.at("webhook /validate--v1-secret");
  CHECK(id_in(reconcile, "parentSpanId").empty());
  CHECK(id_in(spans.at("queue"), "parentSpanId") == id_in(reconcile, "spanId"));
  CHECK(id_in(copy, "parentSpanId") == id_in(reconcile, "spanId"));
  CHECK(id_in(request, "parentSpanId") == id_in(copy, "spanId"));
  CHECK(id_in(review, "parentSpanId") == id_in(request, "spanId"));
  CHECK(reconcile.at("kind") == "SPAN_KIND_INTERNAL");
  CHECK(request.at("kind") == "SPAN_KIND_CLIENT");
  CHECK(review.at("kind") == "SPAN_KIND_SERVER");
  CHECK(request.at("flags") == 0x101);
  CHECK(review.at("flags") == 0x301);
  CHECK(attributes_of(request).at("server.address") == R"({"stringValue":"127.0.0.1"})");
  CHECK(attributes_of(copy) == Variables{{"letters", R"({"intValue":"7"})"},
                                         {"share", R"({"doubleValue":0.5})"},
                                         {"empty", R"({"boolValue":false})"}});
  CHECK(spans.at("refuse").at("status").at("code") == "STATUS_CODE_ERROR");
  const auto time = [](const JsonObject& span, std::string_view field) {
    return WallTime(Duration(std::stoll(std::string(span.at(field).as_string()))));
  };
  CHECK(time(request, "startTimeUnixNano") < time(review, "startTimeUnixNano"));
  CHECK(time(review, "endTimeUnixNano") < time(reconcile, "endTimeUnixNano"));
  CHECK(std::chrono::abs(std::chrono::system_clock::now() - time(reconcile, "endTimeUnixNano")) <
        std::chrono::hours(1));
}

TEST_CASE("an operator works and stops while its collector is silent", "[traces]") {
  test::ControlPlane& plane = test::shared_control_plane();
  const std::string space = plane.fresh_namespace();
  // It takes connections, and never runs.
  const test::SocketLoop loop;
  const HttpServer silent(loop.loop(), std::make_shared<test::ScriptedServer>());
  // With no time limit, whatever waited for the collector would wait for ever.
  const Variables variables{{"OTEL_EXPORTER_OTLP_ENDPOINT", silent.url()},
                            {"OTEL_EXPORTER_OTLP_TIMEOUT", "0"},
                            {"OTEL_BSP_EXPORT_TIMEOUT", "0"},
                            {"OTEL_BSP_MAX_QUEUE_SIZE", "1"}};
  test::Process process(traced_operator(space, {}), {.environment = variables});
  process.wait_for_line("tracing is on");
  for (const std::string name : {"first", "second"}) {
    plane.kubectl({"create", "configmap", name, "--from-literal=word=a", "-n", space});
    process.wait_for_line(fmt::format("Secret {}/{} added", space, name));
  }
  process.signal(SIGTERM);
  CHECK(process.wait().exit_code == 0);
}

TEST_CASE("an operator that stops sends the spans that wait", "[traces]") {
  test::ControlPlane& plane = test::shared_control_plane();
  const std::string space = plane.fresh_namespace();
  plane.kubectl({"create", "configmap", "blog", "--from-literal=word=a", "-n", space});
  test::SocketLoop loop;
  const auto collector = std::make_shared<test::ScriptedServer>();
  collector->reply(200, "");
  HttpServer server(loop.loop(), collector);
  const auto serving = loop.spawn(server.run());
  const Variables variables{{"OTEL_EXPORTER_OTLP_ENDPOINT", server.url()},
                            {"OTEL_BSP_SCHEDULE_DELAY", "3600000"}};
  // On a busy machine the moment that it allows for this can pass.
  REQUIRE(test::eventually([&] {
    test::Process process(traced_operator(space, {}), {.environment = variables});
    process.wait_for_line(R"("msg":"reconciled")");
    process.signal(SIGTERM);
    return test::eventually([&] {
             loop.run_ready();
             return !process.running();
           }) &&
           !collector->requests.empty();
  }));
  CHECK_THAT(collector->requests.front().body, mentions(space + "/blog"));
}

void expect_promtool(std::vector<std::string> arguments, const std::string& answer) {
  arguments.insert(arguments.begin(), "promtool");
  const test::ProcessResult result = test::run_process(std::move(arguments));
  INFO(result.out << result.err);
  CHECK(result.exit_code == 0);
  CHECK_THAT(result.out, mentions(answer));
}

// Hidden from a plain run, because it needs tools/with-promtool.
TEST_CASE("promtool accepts the dashboard's queries, and the alerts fire", "[.promtool]") {
  const std::string program = test::program_path("observed-operator");
  test::TemporaryDirectory files;
  const std::string odd =
      files.write("odd.yaml", test::run_process({program, "alerts", R"(--job=a"b\c {{ JOB)"}).out);
  expect_promtool({"check", "rules", odd}, "SUCCESS");

  files.write("alerts.yaml", test::run_process({program, "alerts", "--operator-name=shop"}).out);
  const std::string story = files.write("story.yaml", R"(
rule_files: [alerts.yaml]
tests:
- interval: 1m
  input_series:
  - {series: 'up{job="shop-metrics"}', values: 1x60 0x30}
  - {series: 'controller_runtime_reconcile_total{job="shop-metrics",controller="a"}', values: 0+10x60}
  - {series: 'controller_runtime_reconcile_errors_total{job="shop-metrics",controller="a"}', values: 0+5x60}
  - {series: 'controller_runtime_reconcile_total{job="shop-metrics",controller="b"}', values: 0+10x60}
  - {series: 'controller_runtime_reconcile_errors_total{job="shop-metrics",controller="b"}', values: 0+1x60}
  - {series: 'leader_election_master_status{job="shop-metrics",instance="0"}', values: 0x60}
  - {series: 'leader_election_master_status{job="shop-metrics",instance="1"}', values: 1x60}
  - {series: 'leader_election_master_status{job="other"}', values: 0x60}
  promql_expr_test:
  - {expr: ALERTS, eval_time: 60m, exp_samples: [{value: 1, labels: 'ALERTS{alertname="OperatorReconcilesFail",alertstate="firing",controller="a",job="shop-metrics",severity="warning"}'}]}
  - {expr: 'ALERTS{severity="critical"}', eval_time: 80m, exp_samples: [{value: 1, labels: 'ALERTS{alertname="OperatorDown",alertstate="firing",job="shop-metrics",severity="critical"}'}]}
)");
  expect_promtool({"test", "rules", story}, "SUCCESS");

  const Json dashboard = parse_json(test::run_process({program, "dashboard"}).out);
  JsonArray rules;
  for (const Json& panel : dashboard.at("panels").as_array()) {
    if (panel.at("type") == "row") continue;
    const std::string query(panel.at("targets").at(0).at("expr").as_string());
    rules.push_back(JsonObject{{"record", "panel_" + std::to_string(rules.size())},
                               {"expr", boost::replace_all_copy(query, "$__rate_interval", "5m")}});
  }
  REQUIRE(rules.size() > 20);
  const std::string panels =
      files.write("panels.yaml", "groups: [{name: panels, rules: " + write_json(rules) + "}]");
  expect_promtool({"check", "rules", panels}, std::to_string(rules.size()) + " rules found");
}

}  // namespace
}  // namespace kubeloop::traces_test
