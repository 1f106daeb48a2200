#include <kubeloop/api/core/v1.hpp>
#include <kubeloop/http/transport.hpp>
#include <kubeloop/loop/manual_loop.hpp>
#include <kubeloop/loop/signal.hpp>
#include <kubeloop/manager/manifests.hpp>
#include <kubeloop/operator.hpp>

#include "base/base64.hpp"
#include "manager/manager_core.hpp"
#include "observe/serving_certificate.hpp"
#include "support/catch.hpp"
#include "support/certificates.hpp"
#include "support/recorded_log.hpp"
#include "support/scripted_server.hpp"
#include "support/socket_loop.hpp"
#include "support/temporary_directory.hpp"
#include "webhook/webhook_service.hpp"

namespace kubeloop::webhook_test {
namespace {

using namespace std::chrono_literals;
using api::core::v1::ConfigMap;
using api::core::v1::Pod;
using api::core::v1::Secret;

struct RopeSpec {
  std::int32_t length{};
};
KUBELOOP_FIELDS(RopeSpec, length)

/// In metres, decimetres and centimetres.
struct Rope {
  ObjectMeta metadata{};
  RopeSpec spec{};
};
struct RopeV2 {
  ObjectMeta metadata{};
  RopeSpec spec{};
};
struct RopeV3 {
  ObjectMeta metadata{};
  RopeSpec spec{};
};
KUBELOOP_RESOURCE(Rope, "example.com", "v1", "ropes", .storage())
KUBELOOP_RESOURCE(RopeV2, "example.com", "v2", "ropes", .kind("Rope"))
KUBELOOP_RESOURCE(RopeV3, "example.com", "v3", "ropes", .kind("Rope"))

template <class Coarse, class Fine>
void add_tenfold(Manager& manager) {
  manager.add_conversion<Coarse, Fine>(
      [](const Coarse& from, Fine& to, WebhookContext&) {
        if (from.spec.length < 0) throw Denial("it is shorter than nothing");
        if (from.spec.length == 13) to = {};
        to.spec.length = from.spec.length * 10;
        to.metadata.annotations["refined"] += 'x';
      },
      [](const Fine& from, Coarse& to, WebhookContext&) -> Task<> {
        co_await yield();
        to.spec.length = from.spec.length / 10;
        to.metadata.annotations.erase("refined");
      });
}

template <class T>
Verdict allow_any(const T& /*object*/, Admission& /*admission*/) {
  return Verdict::allow();
}

constexpr const char* validate_rope = "/validate-example-com-v1-rope";
constexpr const char* mutate_rope = "/mutate-example-com-v1-rope";

Json rope(int length) { return to_json(Rope{.spec = {.length = length}}); }

template <class T = Rope>
Json review_of(const char* operation, const Json& object, const Json& stored = {}) {
  const ApiResource resource = resource_of<T>();
  Json review = parse_json(R"({"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview",
      "request":{"uid":"u1","name":"a","namespace":"web","userInfo":{"username":"ann"}}})");
  JsonObject& request = review.at("request").as_object();
  request["kind"] =
      JsonObject{{"group", resource.group}, {"version", resource.version}, {"kind", resource.kind}};
  request["operation"] = operation;
  request["object"] = object;
  request["oldObject"] = stored;
  return review;
}

HttpRequest post_of(const std::string& path, std::string body) {
  HttpRequest request{.method = HttpMethod::post, .target = path, .body = std::move(body)};
  request.headers.set("Content-Type", "application/json; charset=utf-8");
  return request;
}

Task<detail::TextReply> whole_reply(RoundTripper& server, HttpRequest request) {
  const HttpResponse response = co_await server.round_trip(std::move(request));
  std::string body = co_await read_all(*response.body, 1U << 20U);
  co_return detail::TextReply{response.status, std::move(body)};
}

std::string message_in(const Json& response) {
  return from_json<std::string>(response.at_pointer("/status/message"));
}

struct Served {
  ManualLoop loop;
  test::RecordedLog log;
  Manager manager{{.name = "ropes"}};
  std::shared_ptr<test::ScriptedServer> cluster = std::make_shared<test::ScriptedServer>();

  detail::TextReply send(HttpRequest request) {
    const auto make_client = [this](const Middleware& link) {
      return Client(loop.loop(), link(cluster), {.protobuf = false});
    };
    const auto service = detail::serve_webhooks(
        manager.detail_core().webhooks,
        {.make_client = make_client, .metrics = manager.metrics(), .log = log.logger()});
    return loop.run(whole_reply(*service, std::move(request)));
  }

  Json ask(const std::string& path, const Json& review) {
    const detail::TextReply reply = send(post_of(path + "?timeout=10s", write_json(review)));
    REQUIRE(reply.status == 200);
    const Json answer = parse_json(reply.body);
    CHECK(answer.at("kind") == review.at("kind"));
    CHECK(answer.at_pointer("/response/uid") == "u1");
    return answer.at("response");
  }

  Json convert(const std::string& objects, const std::string& version) {
    return ask("/convert", parse_json(R"({"apiVersion":"apiextensions.k8s.io/v1",
        "kind":"ConversionReview","request":{"uid":"u1","desiredAPIVersion":"example.com/)" +
                                      version + R"(","objects":)" + objects + "}}"));
  }
};

TEST_CASE_METHOD(Served, "a defaulter answers with a patch, or with neither patch nor type",
                 "[webhook]") {
  manager.add_defaulter<Rope>(
      {.on_write = [](Rope& one, Admission&) { one.spec.length = std::max(one.spec.length, 1); },
       .on_update = [](const Rope& stored, Rope& one, Admission&) -> Task<> {
         co_await sleep_for(1s);
         one.spec.length = std::max(one.spec.length, stored.spec.length);
       }});
  const auto patch_in = [](const Json& response) {
    CHECK(response.at("patchType") == "JSONPatch");
    return detail::decode_base64(response.at("patch").as_string()).value();
  };
  CHECK(patch_in(ask(mutate_rope, review_of("CREATE", rope(0)))) ==
        R"([{"op":"replace","path":"/spec/length","value":1}])");
  CHECK_THAT(patch_in(ask(mutate_rope, review_of("UPDATE", rope(0), rope(7)))), mentions(":7"));
  CHECK(ask(mutate_rope, review_of("CREATE", rope(2))) ==
        parse_json(R"({"allowed":true,"uid":"u1"})"));
  const std::string labels = std::string("webhook=\"") + mutate_rope + "\"} ";
  CHECK_THAT(manager.metrics().text(),
             mentions("reviews_total{outcome=\"patched\"," + labels + "2") &&
                 mentions("webhook_requests_total{code=\"200\"," + labels + "3") &&
                 mentions("webhook_latency_seconds_sum{" + labels + "1") &&
                 mentions("webhook_requests_in_flight{" + labels + "0"));
}

TEST_CASE_METHOD(Served, "a validator reports all its field errors, and its warnings",
                 "[webhook]") {
  manager.add_validator<Rope>(
      {.on_write =
           [](const Rope& one, Admission& admission) {
             admission.warn("mind\nthe knots");
             FieldErrors errors;
             if (one.spec.length <= 0) errors.required("spec.length");
             return errors;
           },
       .on_update = [](const Rope& stored, const Rope& one, Admission&) -> Verdict {
         if (one.spec.length >= stored.spec.length) return Verdict::allow();
         return FieldErrors().forbidden("spec.length", "may not shrink");
       },
       .on_delete =
           [](const Rope& stored, Admission& admission) {
             const AdmissionRequest& request = admission.request();
             return Verdict::deny(request.user.username + " needs " + request.key.to_string() +
                                  " of " + std::to_string(stored.spec.length));
           }});
  CHECK(ask(validate_rope, review_of("UPDATE", rope(6), rope(5))).at("allowed") == true);
  const Json refused = ask(validate_rope, review_of("UPDATE", rope(0), rope(5)));
  CHECK(refused.at("allowed") == false);
  CHECK(refused.at_pointer("/status/code") == 422);
  CHECK(message_in(refused) == R"(Rope "a" is invalid: [spec.length: Required value, )"
                               "spec.length: Forbidden: may not shrink]");
  CHECK(refused.at_pointer("/status/details/causes/1/reason") == "FieldValueForbidden");
  CHECK(refused.at_pointer("/warnings/0") == R"(mind\nthe knots)");
  const Json kept = ask(validate_rope, review_of("DELETE", nullptr, rope(5)));
  CHECK(kept.at_pointer("/status/code") == 403);
  CHECK(message_in(kept) == "ann needs web/a of 5");
}

TEST_CASE_METHOD(Served, "an object older than a rule can lose its finalizers, and no more",
                 "[webhook]") {
  manager.add_validator<Rope>(
      {.on_write = [](const Rope&, Admission&) { return Verdict::deny(""); }});
  Rope stored{.metadata = {.finalizers = {"example.com/coil"}}};
  const bool deleted = GENERATE(false, true);
  if (deleted) stored.metadata.deletion_timestamp = Time(std::chrono::sys_days(2025y / 1 / 1));
  Rope released = stored;
  released.metadata.finalizers.clear();
  const auto is_allowed = [&] {
    return ask(validate_rope, review_of("UPDATE", to_json(released), to_json(stored)))
        .at("allowed");
  };
  CHECK(is_allowed() == deleted);
  released.spec.length = 1;
  CHECK(is_allowed() == false);
}

TEST_CASE_METHOD(Served, "an object that does not fit its type is denied, but can be repaired",
                 "[webhook]") {
  manager.add_validator<Rope>({.on_write = allow_any<Rope>});
  const Json odd = parse_json(R"({"spec":{"length":"long"}})");
  const Json refused = ask(validate_rope, review_of("CREATE", odd));
  CHECK(refused.at_pointer("/status/code") == 400);
  CHECK_THAT(message_in(refused), mentions("spec.length"));
  CHECK(ask(validate_rope, review_of("UPDATE", rope(1), odd)).at("allowed") == true);
}

TEST_CASE_METHOD(Served, "an exception's words reach only the log, and a Secret's not even that",
                 "[webhook]") {
  manager.add_defaulter<Rope>({.on_write = [](Rope& one, Admission&) {
    if (one.spec.length == 1) throw Denial("too short");
    throw std::runtime_error("the database is down");
  }});
  manager.add_validator<Secret>({.on_write = [](const Secret& secret, Admission&) -> Verdict {
    throw std::invalid_argument("bad password " + secret.data.at("password"));
  }});
  CHECK(message_in(ask(mutate_rope, review_of("CREATE", rope(1)))) == "too short");
  const Json failed = ask(mutate_rope, review_of("CREATE", rope(2)));
  CHECK(failed.at("allowed") == false);
  CHECK(failed.at_pointer("/status/code") == 500);
  CHECK_THAT(write_json(failed), mentions("the operator's log") && !mentions("database"));
  CHECK_THAT(log.text(LogLevel::error), mentions("the database is down") && mentions("key=web/a"));

  const Json secret = to_json(Secret{.data = {{"password", "hunter2"}}});
  const Json hidden = ask("/validate--v1-secret", review_of<Secret>("CREATE", secret));
  CHECK_THAT(write_json(hidden) + log.text(),
             mentions("std::invalid_argument") && !mentions("hunter2") && !mentions("aHVudGVyMg"));
}

TEST_CASE_METHOD(Served, "a slow handler is cancelled in time, and the failure policy decides",
                 "[webhook]") {
  const auto slow = [](const Rope&, Admission&) -> Task<Verdict> {
    co_await sleep_for(1h);
    co_return Verdict::allow();
  };
  manager.add_validator<Rope>({.on_create = slow}, {.timeout = 5s});
  manager.add_validator<Rope>({.on_create = slow},
                              {.name = "lax", .failure_policy = FailurePolicy::ignore});
  const TimePoint start = loop.loop().now();
  const Json review = review_of("CREATE", rope(1));
  CHECK(message_in(ask(validate_rope, review)) == "the webhook ran out of time");
  CHECK(loop.loop().now() - start == 4500ms);
  CHECK(send(post_of(validate_rope + std::string("-lax"), write_json(review))).status == 500);
}

TEST_CASE_METHOD(Served, "a handler writes only with side effects, and never in a dry run",
                 "[webhook]") {
  const bool side_effects = GENERATE(false, true);
  const bool dry_run = GENERATE(false, true);
  const auto copy = [](const Rope&, Admission& admission) -> Task<Verdict> {
    const auto maps = admission.client().resource<ConfigMap>("web");
    ConfigMap found = co_await maps.get("a");
    found.metadata.name = "b";
    co_await maps.create(found);
    co_return Verdict::allow();
  };
  manager.add_validator<Rope>({.on_create = copy}, {.side_effects = side_effects});
  cluster->reply(200, "{}");
  cluster->reply(201, "{}");
  Json review = review_of("CREATE", rope(1));
  review.at("request").as_object()["dryRun"] = dry_run;
  const bool writes = side_effects && !dry_run;
  CHECK(ask(validate_rope, review).at("allowed") == writes);
  CHECK(cluster->requests.size() == (writes ? 2U : 1U));
  if (!writes) CHECK_THAT(log.text(), mentions("WebhookOptions::side_effects"));
}

TEST_CASE_METHOD(Served, "a request that is no review of the right kind gets an HTTP error",
                 "[webhook]") {
  manager.add_validator(resource_of<Rope>(), {.on_write = allow_any<DynamicObject>});
  const Json good = review_of("CREATE", rope(1));
  CHECK(ask(validate_rope, good).at("allowed") == true);
  CHECK(send(post_of("/convert", "{}")).status == 404);
  CHECK(send({.target = validate_rope}).status == 405);
  CHECK(send({.method = HttpMethod::post, .target = validate_rope}).status == 415);
  CHECK(send(post_of(validate_rope, std::string((8U << 20U) + 1, ' '))).status == 413);
  CHECK(send(post_of(validate_rope, "{")).status == 400);
  for (const char* place : {"", "/kind", "/request", "/request/uid", "/request/kind/version",
                            "/request/operation", "/request/object", "/request/userInfo"}) {
    Json bad = good;
    bad.at_pointer(place) = 7;
    INFO(place);
    CHECK(send(post_of(validate_rope, write_json(bad))).status == 400);
  }
}

TEST_CASE_METHOD(Served, "objects convert by as many steps as it takes, and keep their metadata",
                 "[webhook]") {
  add_tenfold<RopeV2, RopeV3>(manager);
  add_tenfold<Rope, RopeV2>(manager);
  const std::string objects = R"([{"apiVersion":"example.com/v1","kind":"Rope","spec":{"length":2},
      "metadata":{"name":"a","uid":"1","labels":{"b":"c"},"creationTimestamp":null,"new":1}}])";
  const Json there = convert(objects, "v3");
  CHECK(there.at_pointer("/result/status") == "Success");
  CHECK(there.at_pointer("/convertedObjects/0/apiVersion") == "example.com/v3");
  CHECK(there.at_pointer("/convertedObjects/0/spec/length") == 200);
  CHECK(there.at_pointer("/convertedObjects/0/metadata/annotations/refined") == "xx");
  CHECK(convert(write_json(there.at("convertedObjects")), "v1").at("convertedObjects") ==
        parse_json(objects));
  CHECK(convert(objects, "v1").at("convertedObjects") == parse_json(objects));
}

TEST_CASE_METHOD(Served, "a failed conversion names the object and the cause", "[webhook]") {
  add_tenfold<Rope, RopeV2>(manager);
  const auto [length, version, cause] =
      GENERATE(table<std::string, std::string, std::string>({{"-1", "v2", "shorter than nothing"},
                                                             {"13", "v2", "changed metadata"},
                                                             {"true", "v2", "spec.length"},
                                                             {"1", "v9", "no such conversion"}}));
  const Json failed = convert(R"([{"apiVersion":"example.com/v1","kind":"Rope",
      "metadata":{"name":"a","namespace":"web"},"spec":{"length":)" +
                                  length + "}}]",
                              version);
  CHECK(failed.at_pointer("/result/status") == "Failure");
  CHECK_FALSE(failed.as_object().contains("convertedObjects"));
  CHECK_THAT(from_json<std::string>(failed.at_pointer("/result/message")),
             mentions("\"web/a\"") && mentions(cause));
}

TEST_CASE("a webhook that could not work is refused when it is added", "[webhook]") {
  Manager manager;
  const auto add = [&](WebhookOptions options) {
    manager.add_validator<Rope>({.on_write = allow_any<Rope>}, std::move(options));
  };
  CHECK_THROWS_WITH(manager.add_defaulter<Rope>({}), mentions("no handler"));
  CHECK_THROWS_WITH(add({.name = "A/b"}), mentions("its name"));
  CHECK_THROWS_WITH(add({.object_selector = "size>1"}), mentions("cannot add a validator"));
  CHECK_THROWS_WITH(add({.subresources = {"scale"}}), mentions("whole object"));
  CHECK_THROWS_WITH(add({.timeout = 31s}), mentions("1 to 30"));
  CHECK_THROWS_WITH(add({.reinvoke = true}), mentions("only a defaulter"));
  CHECK_THROWS_WITH(manager.add_validator({.plural = "*"}, {.on_write = allow_any<DynamicObject>}),
                    mentions("valid group"));
  add({});
  CHECK_THROWS_WITH(add({}), mentions("WebhookOptions::name"));
  CHECK_THROWS_WITH((manager.add_conversion<Rope, RopeV2>({}, {})), mentions("each direction"));
  add_tenfold<RopeV2, RopeV3>(manager);
  CHECK_THROWS_WITH(manager.crds(), mentions(".storage()"));
  add_tenfold<Rope, RopeV2>(manager);
  CHECK_THROWS_WITH((add_tenfold<Rope, RopeV3>(manager)), mentions("already"));
  for (const char* url : {"", "http://a", "https://a?b", "https://user:word@a"}) {
    CHECK_THROWS_AS(manager.webhook_configurations({.url = url}), InvalidArgument);
  }
  const test::CertificateAuthority ca;
  CHECK_THROWS_WITH(manager.crds({.url = "https://a", .ca_pem = ca.pem() + ca.key_pem()}),
                    mentions("private key"));
}

TEST_CASE("a configuration follows from the handlers and the options", "[webhook]") {
  Manager manager({.name = "ropes", .namespaces = {"web"}});
  manager.add_validator<Rope>({.on_write = allow_any<Rope>, .on_delete = allow_any<Rope>},
                              {.failure_policy = FailurePolicy::ignore,
                               .object_selector = "tier=a",
                               .subresources = {"status"},
                               .timeout = 3s,
                               .side_effects = true,
                               .permissions = {{"", "nodes", {"get"}}}});
  const auto configurations =
      manager.webhook_configurations({.url = "https://a/b/", .ca_pem = "c"});
  REQUIRE(configurations.size() == 1);
  CHECK(configurations[0].kind == "ValidatingWebhookConfiguration");
  CHECK(configurations[0].content.at("webhooks") == parse_json(R"([{
      "name":"validate.ropes.example.com","admissionReviewVersions":["v1"],
      "clientConfig":{"url":"https://a/b/validate-example-com-v1-rope","caBundle":"Yw=="},
      "rules":[{"apiGroups":["example.com"],"apiVersions":["v1"],
                "operations":["CREATE","UPDATE","DELETE"],"resources":["ropes","ropes/status"],
                "scope":"*"}],
      "failurePolicy":"Ignore","matchPolicy":"Equivalent","sideEffects":"NoneOnDryRun",
      "timeoutSeconds":3,"objectSelector":{"matchLabels":{"tier":"a"}},
      "namespaceSelector":{"matchLabels":{"kubernetes.io/metadata.name":"web"}}}])"));
  CHECK(manager.permissions().at(0).resource == "nodes");
}

TEST_CASE("a Pod webhook that may fail requests spares kube-system, unless asked", "[webhook]") {
  const auto sees = [](const std::string& space, WebhookOptions options,
                       std::vector<std::string> watched = {}) {
    Manager manager({.namespaces = std::move(watched)});
    manager.add_validator<Pod>({.on_create = allow_any<Pod>}, std::move(options));
    const JsonObject hook = manager.webhook_configurations({.url = "https://a"})
                                .at(0)
                                .content.at("webhooks")
                                .at(0)
                                .as_object();
    const Json* selector = hook.if_contains("namespaceSelector");
    return selector == nullptr || Selector(from_json<LabelSelector>(*selector))
                                      .matches({{"kubernetes.io/metadata.name", space}});
  };
  CHECK(sees("web", {}));
  CHECK_FALSE(sees("kube-system", {}));
  CHECK_FALSE(sees("kube-system", {.namespace_selector = "!skip"}));
  CHECK(sees("kube-system", {.failure_policy = FailurePolicy::ignore}));
  CHECK(sees("kube-system", {.include_kube_system = true}));
  CHECK(sees("kube-system", {.namespace_selector = "kubernetes.io/metadata.name=kube-system"}));
  CHECK(sees("kube-system", {}, {"web", "kube-system"}));
}

TEST_CASE("a converted kind's CRD serves every version, and names the webhook", "[webhook]") {
  Manager manager;
  add_tenfold<Rope, RopeV2>(manager);
  const Json converted = manager.crds({.url = "https://a"}).at(0).content.at("spec");
  CHECK(converted.at_pointer("/versions/1/served") == true);
  CHECK(converted.at_pointer("/conversion/webhook/clientConfig/url") == "https://a/convert");
}

TEST_CASE("the manifests wire webhooks up, and cannot lock the operator out", "[webhook]") {
  Manager manager({.name = "ropes",
                   .observe = {.health_address = ":8081"},
                   .webhooks = {.certificate_folder = "/tls"}});
  manager.add_validator<Pod>({.on_create = allow_any<Pod>});
  add_tenfold<Rope, RopeV2>(manager);
  const std::string own_ca = GENERATE("", "mine");
  std::map<std::string, Json> kinds;
  for (const auto& object : manifests_for(manager, {.image = "ropes", .webhook_ca_pem = own_ca})) {
    kinds[object.kind] = to_json(object);
  }
  const Json pod = kinds.at("Deployment").at_pointer("/spec/template");
  CHECK(kinds.at("Service").at_pointer("/spec/selector") == pod.at_pointer("/metadata/labels"));
  CHECK(kinds.at("Service").at_pointer("/spec/ports/0/targetPort") ==
        pod.at_pointer("/spec/containers/0/ports/1/name"));
  CHECK(pod.at_pointer("/spec/containers/0/ports/1/containerPort") == 9443);
  CHECK(pod.at_pointer("/spec/containers/0/readinessProbe/httpGet/path") ==
        "/readyz?exclude=caches");
  const Json hook = kinds.at("ValidatingWebhookConfiguration").at_pointer("/webhooks/0");
  CHECK(hook.at_pointer("/clientConfig/service/name") == "ropes-webhook");
  CHECK(Selector(from_json<LabelSelector>(hook.at("namespaceSelector"))) ==
        Selector("kubernetes.io/metadata.name notin (ropes-system,kube-system)"));
  CHECK(hook.at("clientConfig").as_object().contains("caBundle") == !own_ca.empty());
  REQUIRE(kinds.contains("Certificate") == own_ca.empty());
  if (!own_ca.empty()) return;
  const Json& certificate = kinds.at("Certificate");
  CHECK(certificate.at_pointer("/metadata/name") == "ropes-webhook");
  CHECK(certificate.at_pointer("/spec/dnsNames/0") == "ropes-webhook.ropes-system.svc");
  CHECK(certificate.at_pointer("/spec/secretName") ==
        pod.at_pointer("/spec/volumes/0/secret/secretName"));
  for (const char* kind : {"CustomResourceDefinition", "ValidatingWebhookConfiguration"}) {
    CHECK(kinds.at(kind).at_pointer("/metadata/annotations/cert-manager.io~1inject-ca-from") ==
          "ropes-system/ropes-webhook");
  }
}

/// The URL that a log line about `what` gives.
std::string served_url(test::SocketLoop& loop, const test::RecordedLog& log,
                       const std::string& what) {
  const std::string mark = "serving " + what + " url=";
  loop.run_until([&] { return log.text().find(mark) != std::string::npos; });
  const std::string rest = log.text().substr(log.text().find(mark) + mark.size());
  return rest.substr(0, rest.find('\n'));
}

TEST_CASE("a standby answers its CA's clients, and finishes a review when it stops", "[webhook]") {
  const test::CertificateAuthority ca;
  const TlsIdentity identity = ca.server();
  test::TemporaryDirectory files;
  files.write("tls.crt", identity.certificate_pem);
  files.write("tls.key", identity.key_pem);
  test::SocketLoop loop;
  const test::RecordedLog log;
  Manager manager({.name = "ropes",
                   .leader_elect = true,
                   .election = {.namespace_ = "web"},
                   .observe = {.health_address = "127.0.0.1:0"},
                   .webhooks = {.address = "127.0.0.1:0",
                                .certificate_folder = files.path(),
                                .client_ca_file = files.write("ca.crt", ca.pem())},
                   .log = log.logger()});
  bool asked = false;
  Signal go;
  const auto wait = [&](const Rope&, Admission&) -> Task<Verdict> {
    asked = true;
    co_await go.wait();
    co_return Verdict::allow();
  };
  manager.add_validator<Rope>({.on_create = wait}, {.timeout = 30s});
  // Its cluster never answers, so it never leads.
  TaskHandle handle;
  const auto run = [&](TaskGroup& group) -> Task<> {
    handle = group.spawn(
        manager.run([](const Loop&) { return std::make_shared<test::ScriptedServer>(); }));
    co_return;
  };
  const auto running = loop.spawn(with_task_group(run));
  const std::string url = served_url(loop, log, "webhooks");
  const auto probes =
      make_transport(loop.loop(), {.server = served_url(loop, log, "health probes")});
  const auto readiness = [&] { return loop.run(whole_reply(*probes, {.target = "/readyz"})); };
  const HttpRequest request = post_of(validate_rope, write_json(review_of("CREATE", rope(1))));

  const auto stranger = make_transport(loop.loop(), {.server = url, .tls = {.ca_pem = ca.pem()}});
  CHECK_THROWS_AS(loop.run(whole_reply(*stranger, request)), TransportError);
  CHECK(readiness().status == 200);

  const auto server = make_transport(
      loop.loop(), {.server = url, .tls = {.ca_pem = ca.pem(), .identity = ca.client("server")}});
  std::optional<detail::TextReply> reply;
  const auto asking = loop.spawn(detail::store_result(whole_reply(*server, request), reply));
  loop.run_until([&] { return asked; });
  handle.cancel();
  loop.run_until([&] { return log.text().find("stopping") != std::string::npos; });
  CHECK_THAT(readiness().body, mentions("webhooks failed"));
  go.notify_all();
  loop.run_until([&] { return running.done() && asking.done(); });
  CHECK_THAT(reply.value().body, mentions(R"("allowed":true)"));
}

TEST_CASE("a certificate chain that is half written is not read", "[webhook]") {
  const TlsIdentity identity = test::CertificateAuthority().intermediate().server();
  const std::string& chain = identity.certificate_pem;
  test::TemporaryDirectory folder;
  const detail::CertificateFiles files{folder.write("tls.crt", chain),
                                       folder.write("tls.key", identity.key_pem)};
  CHECK(files.read() == identity);
  folder.write("tls.crt", chain.substr(0, chain.size() - GENERATE(3U, 100U)));
  CHECK_THROWS_WITH(files.read(), mentions("cut short"));
}

TEST_CASE("webhooks with an address and no certificate stop the manager, with the fix",
          "[webhook]") {
  test::SocketLoop loop;
  Manager manager({.webhooks = {.address = "127.0.0.1:0"}});
  manager.add_validator<Rope>({.on_write = allow_any<Rope>});
  CHECK_THROWS_WITH(
      loop.run(manager.run([](const Loop&) { return std::make_shared<test::ScriptedServer>(); })),
      mentions("--webhook-cert-dir"));
}

}  // namespace
}  // namespace kubeloop::webhook_test
