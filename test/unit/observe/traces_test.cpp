#include <kubeloop/api/core/v1.hpp>
#include <kubeloop/harness/cluster.hpp>
#include <kubeloop/http/server.hpp>
#include <kubeloop/loop/manual_loop.hpp>
#include <kubeloop/operator.hpp>

#include "manager/manager_core.hpp"
#include "observe/request_metrics.hpp"
#include "observe/tracer.hpp"
#include "support/catch.hpp"
#include "support/received_spans.hpp"
#include "support/recorded_log.hpp"
#include "support/scripted_server.hpp"
#include "support/socket_loop.hpp"
#include "webhook/webhook_service.hpp"

namespace kubeloop::traces_test {
namespace {

using namespace std::chrono_literals;
using api::core::v1::ConfigMap;
using api::core::v1::Secret;
using Attributes = std::map<std::string, std::string>;
using Script = std::function<Task<>(const ConfigMap&, ObjectContext<ConfigMap>&)>;

class Player : public Reconciler<ConfigMap> {
 public:
  explicit Player(Script script) : script_(std::move(script)) {}

 private:
  void setup(Setup& setup) override {
    setup.name("player");
    setup.owns<Secret>();
    setup.timeout(1min);
  }
  Task<Result> reconcile(const ConfigMap& map, Context& context) override {
    co_await script_(map, context);
    co_return Result::done();
  }

  Script script_;
};

/// An operator whose spans stay in their queue.
struct Stage {
  test::RecordedLog log;
  Metrics metrics;
  std::shared_ptr<detail::Tracer> tracer;
  std::vector<Headers> app_headers;
  fake::Cluster cluster{{.manager = {.log = log.logger()}}};

  explicit Stage(Script script,
                 const std::optional<detail::TraceSettings>& settings = detail::TraceSettings()) {
    if (settings) tracer = std::make_shared<detail::Tracer>(*settings, Metrics());
    cluster.configure([this, kept = std::move(script)](Manager& manager) {
      manager.add<Player>(kept);
      manager.detail_core().tracer = tracer;
      metrics = manager.metrics();
    });
    cluster.apps().serve(8080, [this](const fake::AppRequest& request) {
      app_headers.push_back(request.headers);
      return fake::AppReply{.delay = request.host == "hung" ? forever : 2s};
    });
  }

  /// The spans that have ended since the last call.
  test::ReceivedSpans settle() {
    cluster.settle();
    test::ReceivedSpans spans;
    spans.add(tracer->queue().take());
    return spans;
  }
  test::ReceivedSpans run(const std::string& name = "blog") {
    cluster.create(ConfigMap{.metadata = {.name = name}});
    return settle();
  }
};

Task<> ask_app(Context& context, std::string host) { co_await context.app(host, 8080).get("/"); }

Task<> ask_twice(Context& context, std::string host) {
  (co_await this_span()).set("host", host);
  co_await ask_app(context, host);
  co_await ask_app(context, host);
}

Task<> keep_secret(const ConfigMap& map, ObjectContext<ConfigMap>& context) {
  const Secret secret{.metadata = {.name = map.metadata.name}, .data = {{"entry", "hunter2"}}};
  co_await context.apply_owned(secret);
  co_await context.get<Secret>(map.metadata.name);
  context.log().info("kept");
}

TEST_CASE("a reconcile is a span with its key, its trigger, its requests and its waits",
          "[traces]") {
  Stage stage(keep_secret);
  stage.cluster.settle();
  stage.cluster.hold_events<Secret>();
  stage.cluster.create(ConfigMap{.metadata = {.name = "blog"}});
  stage.cluster.advance(3s);
  stage.cluster.release_events();
  const test::ReceivedSpans spans = stage.settle();
  CHECK_THAT(spans.tree(), mentions("reconcile player(queue, PATCH secrets, wait for cache)"));

  const test::ReceivedSpan& reconcile = spans.named("reconcile player");
  const std::string& id = reconcile.attributes.at("kubeloop.reconcile");
  CHECK(reconcile.attributes == Attributes{{"kubeloop.controller", "player"},
                                           {"kubeloop.key", "default/blog"},
                                           {"kubeloop.trigger", "ConfigMap default/blog added"},
                                           {"kubeloop.retries", "0"},
                                           {"kubeloop.reconcile", id},
                                           {"kubeloop.outcome", "done"}});
  CHECK(spans.named("PATCH secrets").attributes == Attributes{{"http.request.method", "PATCH"},
                                                              {"http.response.status_code", "201"},
                                                              {"kubeloop.namespace", "default"},
                                                              {"kubeloop.name", "blog"}});
  const test::ReceivedSpan& wait = spans.named("wait for cache");
  CHECK(wait.end - wait.start == 3s);
  CHECK(wait.attributes == Attributes{{"kubeloop.resource", "secrets"}});
  CHECK(wait.trace == reconcile.trace);
  CHECK_THAT(stage.log.text(),
             mentions("kept controller=player key=default/blog reconcile=" + id +
                      " trace_id=" + reconcile.trace + " span_id=" + reconcile.id));
}

TEST_CASE("a reconcile's trace begins with its time in the queue", "[traces]") {
  Stage stage([](const ConfigMap&, Context&) { return sleep_for(7s); });
  stage.cluster.create(ConfigMap{.metadata = {.name = "ahead"}});
  const test::ReceivedSpans spans = stage.run();
  REQUIRE(spans.tree() == "reconcile player(queue), reconcile player(queue)");
  const test::ReceivedSpan& queue = spans.all[2];
  const test::ReceivedSpan& second = spans.all[3];
  CHECK(queue.end - queue.start == 7s);
  CHECK(second.start == queue.start);
  CHECK(second.end == stage.cluster.now());
  CHECK(second.trace != spans.all[1].trace);
}

TEST_CASE("tasks that interleave keep their own spans, and pass them on to applications",
          "[traces]") {
  Stage stage([](const ConfigMap&, Context& context) {
    return run_all(traced("left", ask_twice(context, "a")),
                   traced("right", traced("inner", ask_twice(context, "b"))));
  });
  const test::ReceivedSpans spans = stage.run();
  CHECK(spans.tree() == "reconcile player(queue, left(GET, GET), right(inner(GET, GET)))");
  CHECK(spans.named("inner").attributes == Attributes{{"host", "b"}});
  const test::ReceivedSpan& request = spans.named("GET");
  CHECK(request.attributes == Attributes{{"http.request.method", "GET"},
                                         {"http.response.status_code", "200"},
                                         {"server.address", "a"},
                                         {"server.port", "8080"}});
  CHECK(stage.app_headers.at(0).get("traceparent") == request.traceparent());
  CHECK_THAT(
      stage.metrics.text(),
      mentions(
          R"(kubeloop_app_request_duration_seconds_sum{code="2xx",controller="player",method="GET"} 8)"));
}

Task<int> leak_if_possible(ObjectContext<ConfigMap>& context) {
  const AppOptions options{.bearer_token = "hunter2", .headers = {{"X-Key", "hunter2"}}};
  const AppPath path = AppPath("/hunter2").with("key", "hunter2");
  co_await context.app("http://a:8080/hunter2", options).post(path, Json("hunter2"));
  throw TerminalError("the password hunter2 is wrong");
}

TEST_CASE("a span has the type of a failure, and no message, credential or Secret data",
          "[traces]") {
  Stage stage([](const ConfigMap& map, ObjectContext<ConfigMap>& context) -> Task<> {
    co_await keep_secret(map, context);
    co_await traced("log in", leak_if_possible(context));
  });
  const test::ReceivedSpans first = stage.run();
  for (const char* name : {"log in", "reconcile player"}) {
    CHECK(first.named(name).failed);
    CHECK(first.named(name).attributes.at("error.type") == "kubeloop::TerminalError");
  }
  CHECK(first.named("reconcile player").attributes.at("kubeloop.outcome") == "terminal");
  CHECK_FALSE(first.named("POST").failed);

  stage.cluster.edit<Secret>("blog", [](Secret& secret) { secret.data["hunter3"] = "hunter4"; });
  const test::ReceivedSpans second = stage.settle();
  CHECK(second.named("reconcile player").attributes.at("kubeloop.trigger") ==
        "Secret default/blog updated");
  CHECK_THAT(first.bytes + second.bytes, !mentions("hunter") && !mentions("aHVudGVy"));
}

TEST_CASE("a timeout reaches through spans, and the request that it ends is timed", "[traces]") {
  Stage stage([](const ConfigMap&, Context& context) -> Task<> {
    if (context.retries() > 0) co_return;
    co_await traced("stuck", run_all(ask_app(context, "a"), sleep_for(forever)));
  });
  const test::ReceivedSpans spans = stage.run();
  CHECK(spans.tree() == "reconcile player(queue, stuck(GET)), reconcile player(queue)");
  CHECK(spans.named("stuck").attributes == Attributes{{"kubeloop.cancelled", "true"}});
  CHECK_FALSE(spans.named("stuck").failed);
  CHECK(spans.named("reconcile player").attributes.at("kubeloop.outcome") == "timeout");

  Stage hung([](const ConfigMap&, Context& context) -> Task<> {
    if (context.retries() == 0) co_await with_timeout(3s, ask_app(context, "hung"));
  });
  CHECK(hung.run().named("GET").attributes.at("kubeloop.cancelled") == "true");
  CHECK_THAT(hung.metrics.text(),
             mentions(R"(_sum{code="2xx",controller="player",method="GET"} 3)"));
}

Task<> ask_in_span(const ConfigMap& /*map*/, Context& context) {
  co_await traced("ask", ask_twice(context, "a"));
  const Span span = co_await this_span();
  context.log().info("asked", {{"parent", span.traceparent()}});
}

TEST_CASE("a trace that is not sampled is only passed on, and with tracing off nothing is",
          "[traces]") {
  Stage unsampled(ask_in_span, detail::TraceSettings{.sampler = {.ratio = 0}});
  CHECK(unsampled.run().all.empty());
  CHECK(unsampled.app_headers.at(0).get("traceparent").value_or("").ends_with("-00"));
  CHECK_THAT(unsampled.log.text(), mentions(" parent=00-") && !mentions("trace_id"));

  Stage discreet(ask_in_span, detail::TraceSettings{.propagates = false});
  CHECK(discreet.run().tree() == "reconcile player(queue, ask(GET, GET))");
  Stage off(ask_in_span, std::nullopt);
  off.cluster.create(ConfigMap{.metadata = {.name = "blog"}});
  off.cluster.settle();
  for (const Stage* stage : {&discreet, &off}) {
    CHECK_FALSE(stage->app_headers.at(0).get("traceparent"));
    CHECK_THAT(stage->log.text(), mentions(" parent=\n"));
  }
}

class Poller : public Reconciler<Secret> {
  void setup(Setup& setup) override {
    setup.task("poll", [](ObjectTaskContext<Secret>& context) -> Task<> {
      const AppClient app = context.app("a", 8080);
      co_await app.get("/");
      co_await traced("poll", app.get("/"));
    });
  }
  Task<Result> reconcile(const Secret& /*secret*/, Context& /*context*/) override {
    co_return Result::done();
  }
};

TEST_CASE("a task is in no trace until it starts one", "[traces]") {
  Stage stage(keep_secret);
  stage.cluster.configure([](Manager& manager) {
    manager.add<Poller>();
    const auto sweep = [](Client client) -> Task<> {
      co_await client.resource<Secret>().list();
      co_await traced("sweep", client.resource<Secret>().list());
    };
    manager.add_task(sweep, {.permissions = {{"", "secrets", {"list"}}}});
  });
  stage.cluster.create(Secret{.metadata = {.name = "login"}});
  stage.cluster.advance(10s);
  const test::ReceivedSpans spans = stage.settle();
  CHECK_THAT(spans.tree(), mentions("sweep(GET secrets)") && mentions("poll(GET)"));
  CHECK(spans.all.size() == 6);
}

TEST_CASE("a webhook joins its caller's trace, and passes it on", "[traces]") {
  ManualLoop manual;
  const test::RecordedLog log;
  const auto server = std::make_shared<test::ScriptedServer>();
  const auto tracer = std::make_shared<detail::Tracer>(detail::TraceSettings(), Metrics());
  Validator<Secret> validator;
  validator.on_create = [](const Secret& secret, Admission& admission) -> Task<Verdict> {
    admission.log().info("looking");
    co_await traced("look", admission.client().resource<ConfigMap>("web").get("rules"));
    co_return Verdict::deny(secret.data.at("word"));
  };
  detail::WebhookSet webhooks;
  webhooks.add(detail::admission_spec<Secret>(resource_of<Secret>(), validator, {}));
  const std::string path = webhooks.admissions().front()->path;
  const auto make_client = [&](const Middleware& link) {
    return Client(manual.loop(), link(detail::observe_api_requests(manual.loop(), {}, "", server)));
  };
  const auto service = detail::serve_webhooks(
      webhooks, {.make_client = make_client, .log = log.logger(), .tracer = tracer});
  const std::string trace(32, 'a');
  const std::string caller(16, 'b');
  const auto review = [&](const std::string& flags) {
    HttpRequest request{
        .method = HttpMethod::post,
        .target = path,
        .body =
            R"({"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","request":{"uid":"7",)"
            R"("kind":{"group":"","version":"v1","kind":"Secret"},"namespace":"web","name":"login",)"
            R"("operation":"CREATE","userInfo":{},"object":{"data":{"word":"aHVudGVyMg=="}}}})"};
    request.headers.add("Content-Type", "application/json");
    request.headers.add("traceparent", "00-" + trace + '-' + caller + flags);
    request.headers.add("tracestate", "vendor=hunter");
    CHECK(manual.run(service->round_trip(request)).status == 200);
    test::ReceivedSpans spans;
    spans.add(tracer->queue().take());
    return spans;
  };

  server->reply(200, R"({"apiVersion":"v1","kind":"ConfigMap"})");
  const test::ReceivedSpans denied = review("-01");
  REQUIRE(denied.tree(caller) == "webhook " + path + "(look(GET configmaps))");
  CHECK(denied.all.back().trace == trace);
  CHECK_FALSE(denied.all.back().failed);
  CHECK(denied.all.back().attributes == Attributes{{"http.route", path},
                                                   {"http.response.status_code", "200"},
                                                   {"kubeloop.request", "7"},
                                                   {"kubeloop.operation", "CREATE"},
                                                   {"kubeloop.key", "web/login"},
                                                   {"kubeloop.outcome", "denied"}});
  CHECK(server->requests.at(0).headers.get("traceparent") == denied.all.front().traceparent());
  CHECK(server->requests.at(0).headers.get("tracestate") == "vendor=hunter");
  CHECK_THAT(log.text(), mentions("looking webhook=" + path + " request=7 trace_id=" + trace));
  CHECK_THAT(denied.bytes, !mentions("hunter") && !mentions("aHVudGVy"));

  server->reply(403, "");
  const test::ReceivedSpans failed = review("-01");
  CHECK(failed.named("GET configmaps").attributes.at("error.type") == "403");
  CHECK(failed.all.back().failed);

  server->reply(403, "");
  CHECK(review("-00").all.empty());
  CHECK(server->requests.at(2).headers.get("traceparent").value_or("").starts_with("00-" + trace));
}

TEST_CASE("the harness exports nothing, whatever its options say", "[traces]") {
  const test::SocketLoop sockets;
  const HttpServer collector(sockets.loop(), std::make_shared<test::ScriptedServer>());
  fake::ClusterOptions options;
  options.manager.observe.tracing = {{"OTEL_EXPORTER_OTLP_ENDPOINT", collector.url()}};
  fake::Cluster cluster(options);
  Metrics metrics;
  cluster.configure([&](Manager& manager) {
    manager.add<Player>(keep_secret);
    metrics = manager.metrics();
  });
  cluster.create(ConfigMap{.metadata = {.name = "blog"}});
  cluster.settle();
  CHECK_THAT(metrics.text(), mentions("reconcile_total") && !mentions("spans_total"));
}

}  // namespace
}  // namespace kubeloop::traces_test
