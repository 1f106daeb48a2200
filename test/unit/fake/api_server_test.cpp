// What only the fake can be made to do. The rules that it shares with a real server are in the
// conformance suite.
#include <kubeloop/fake/api_server.hpp>
#include <kubeloop/fake/request_info.hpp>
#include <kubeloop/loop/manual_loop.hpp>
#include <kubeloop/object/yaml.hpp>

#include "support/catch.hpp"
#include "support/recorded_log.hpp"

namespace kubeloop::api_server_test {
namespace {

using namespace std::chrono_literals;
using fake::ApiServer;
using fake::StoredChange;
using Lines = std::vector<std::string>;

const std::string maps = "/api/v1/namespaces/default/configmaps";

std::string text_at(const Json& json, std::string_view pointer) {
  return std::string(json.at_pointer(pointer).as_string());
}

class Bench {
 public:
  explicit Bench(fake::ApiServerOptions options = {}, std::uint64_t seed = 1)
      : loop({.seed = seed}),
        server(std::make_unique<ApiServer>(loop.loop(), std::move(options))) {}

  fake::Reply send(HttpMethod method, const std::string& target, std::string_view yaml = {}) const {
    HttpRequest request{.method = method, .target = target};
    request.headers.add("User-Agent", "bench/1.0");
    if (method == HttpMethod::patch) {
      request.headers.add("Content-Type", "application/merge-patch+json");
    }
    if (!yaml.empty()) request.body = write_json(parse_yaml(yaml));
    return server->handle(request);
  }

  [[nodiscard]] Json get(const std::string& target) const {
    return parse_json(send(HttpMethod::get, target).body);
  }

  Json create(const std::string& target, std::string_view yaml) const {
    const fake::Reply reply = send(HttpMethod::post, target, yaml);
    INFO(reply.body);
    REQUIRE(reply.status == 201);
    return parse_json(reply.body);
  }

  /// Gives the UID of a new ConfigMap.
  std::string add(const std::string& name, const std::string& metadata = {}) const {
    return text_at(create(maps, "metadata: {name: " + name + ", " + metadata + "}"),
                   "/metadata/uid");
  }

  std::unique_ptr<BodyReader> watch(const std::string& query) {
    return loop.run(server->round_trip({.target = maps + "?watch=true&" + query})).body;
  }

  /// The next event as "ADDED a", "BOOKMARK 7" or "ERROR 410"; or "end".
  std::string next(BodyReader& body) {
    const std::string_view frame = loop.run(body.read());
    if (frame.empty()) return "end";
    const Json event = parse_json(frame);
    const std::string type = text_at(event, "/type");
    if (type == "ERROR") return "ERROR " + write_json(event.at_pointer("/object/code"));
    const bool bookmark = type == "BOOKMARK";
    return type + ' ' +
           text_at(event, bookmark ? "/object/metadata/resourceVersion" : "/object/metadata/name");
  }

  Lines rest(BodyReader& body) {
    Lines events;
    for (std::string event = next(body); event != "end"; event = next(body)) {
      events.push_back(event);
    }
    return events;
  }

  ManualLoop loop;
  std::unique_ptr<ApiServer> server;
};

std::string owned_by(const std::string& name, const std::string& uid) {
  return "ownerReferences: [{apiVersion: v1, kind: ConfigMap, blockOwnerDeletion: true, name: " +
         name + ", uid: '" + uid + "'}]";
}

TEST_CASE("the same seed gives the same replies, and another seed other names", "[fake]") {
  const auto run = [](std::uint64_t seed) {
    Bench bench({}, seed);
    bench.create(maps, "metadata: {generateName: job-}");
    bench.loop.advance(90s);
    bench.add("second");
    return bench.send(HttpMethod::get, maps).body;
  };
  CHECK(run(7) == run(7));
  CHECK(run(7) != run(8));
  CHECK_THAT(run(7), mentions("2025-01-01T00:01:30Z"));
}

TEST_CASE("compaction expires older watches and lists, but not an open watch", "[fake]") {
  Bench bench;
  bench.add("a");
  const std::string old = bench.server->resource_version();
  const auto open = bench.watch("resourceVersion=" + old);
  bench.add("b");
  const std::string now = bench.server->resource_version();
  bench.server->compact();

  CHECK(bench.rest(*bench.watch("resourceVersion=" + old)) == Lines{"ERROR 410"});
  const std::string exact = maps + "?resourceVersionMatch=Exact&resourceVersion=";
  CHECK(bench.send(HttpMethod::get, exact + old).status == 410);
  CHECK(bench.send(HttpMethod::get, exact + now).status == 200);
  const auto fresh = bench.watch("resourceVersion=" + now);
  bench.add("c");
  bench.server->close_watches();
  CHECK(bench.rest(*open) == Lines{"ADDED b", "ADDED c"});
  CHECK(bench.rest(*fresh) == Lines{"ADDED c"});
}

TEST_CASE("an expired continue token is answered with one for the newest state", "[fake]") {
  const Bench bench;
  bench.add("a");
  bench.add("b");
  const std::string token = text_at(bench.get(maps + "?limit=1"), "/metadata/continue");
  bench.add("c");
  CHECK(bench.get(maps + "?continue=" + token).at("items").as_array().size() == 1);

  bench.server->compact();
  const Json expired = bench.get(maps + "?continue=" + token);
  CHECK(expired.at("code") == 410);
  const Json rest = bench.get(maps + "?continue=" + text_at(expired, "/metadata/continue"));
  CHECK(text_at(rest, "/items/0/metadata/name") == "b");
  CHECK(text_at(rest, "/items/1/metadata/name") == "c");
}

TEST_CASE("history is bounded, and a watch that nobody reads is closed without a gap", "[fake]") {
  Bench bench({.history_limit = 2});
  const std::string start = "resourceVersion=" + bench.server->resource_version();
  const auto unread = bench.watch(start);
  bench.add("a");
  bench.add("b");
  CHECK(bench.next(*bench.watch(start)) == "ADDED a");
  bench.add("c");
  CHECK(bench.next(*bench.watch(start)) == "ERROR 410");
  CHECK(bench.rest(*unread) == Lines{"ADDED a", "ADDED b"});
  CHECK_THROWS_AS(Bench({.history_limit = 0}), InvalidArgument);
}

TEST_CASE("bookmarks come on request, by the clock and at a watch's end", "[fake]") {
  Bench bench;
  const auto with = bench.watch("allowWatchBookmarks=true&timeoutSeconds=90");
  const auto without = bench.watch("timeoutSeconds=90");
  bench.create("/api/v1/namespaces/default/secrets", "metadata: {name: elsewhere}");
  const std::string bookmark = "BOOKMARK " + bench.server->resource_version();
  const TimePoint start = bench.loop.loop().now();

  bench.server->send_bookmarks();
  for (const Duration due : {0s, 60s, 90s}) {
    CHECK(bench.next(*with) == bookmark);
    CHECK(bench.loop.loop().now() - start == due);
  }
  CHECK(bench.next(*with) == "end");
  CHECK(bench.next(*without) == "end");
}

TEST_CASE("a watch outlives its server, and a server its watches", "[fake]") {
  Bench bench;
  bench.watch("").reset();
  const auto body = bench.watch("");
  bench.add("a");
  bench.server.reset();
  CHECK(bench.rest(*body) == Lines{"ADDED a"});
}

TEST_CASE("an observer sees each write of a cascade, with the state just after it", "[fake]") {
  Bench bench;
  bench.add("child", owned_by("parent", bench.add("parent")));
  Lines seen;
  bench.server->on_change([&](const StoredChange& change) {
    seen.push_back(std::string(change.manager) + (change.after ? " changed " : " removed ") +
                   change.resource.kind + ' ' + change.key.to_string() + ", leaving " +
                   std::to_string(bench.get(maps).at("items").as_array().size()));
    CHECK(change.before != nullptr);
  });

  const auto reply = bench.send(HttpMethod::delete_, maps + "/parent?propagationPolicy=Foreground");
  CHECK_THAT(reply.body, mentions("foregroundDeletion"));
  CHECK(seen == Lines{"bench changed ConfigMap default/parent, leaving 2",
                      "kube-controller-manager removed ConfigMap default/child, leaving 1",
                      "kube-controller-manager removed ConfigMap default/parent, leaving 0"});
}

TEST_CASE("an observer hears nothing of a dry run, a refusal or a no-op", "[fake]") {
  const Bench bench;
  bench.add("a");
  int writes = 0;
  bench.server->on_change([&](const StoredChange& /*change*/) { ++writes; });
  bench.create(maps + "?dryRun=All", "metadata: {name: b}");
  CHECK(bench.send(HttpMethod::post, maps, "metadata: {name: a}").status == 409);
  CHECK(bench.send(HttpMethod::patch, maps + "/a", "{}").status == 200);
  CHECK(writes == 0);
  bench.send(HttpMethod::patch, maps + "/a", "data: {k: v}");
  CHECK(writes == 1);
}

TEST_CASE("an observer cannot write, and its failure leaves no cascade half done", "[fake]") {
  const Bench bench;
  bench.add("child", owned_by("parent", bench.add("parent")));
  bench.server->on_change([&](const StoredChange& change) {
    if (change.key.name == "parent") bench.send(HttpMethod::post, maps, "metadata: {name: extra}");
  });
  CHECK_THROWS_WITH(bench.send(HttpMethod::delete_, maps + "/parent"), mentions("cannot write"));
  CHECK(bench.get(maps).at("items").as_array().empty());
  CHECK_NOTHROW(bench.add("later"));
}

TEST_CASE("owners that block each other are still deleted in the foreground", "[fake]") {
  const Bench bench;
  const std::string second = bench.add("second", owned_by("first", bench.add("first")));
  bench.send(HttpMethod::patch, maps + "/first", "metadata: {" + owned_by("second", second) + "}");
  bench.send(HttpMethod::delete_, maps + "/first?propagationPolicy=Foreground");
  CHECK(bench.get(maps).at("items").as_array().empty());
}

TEST_CASE("the fake says that it is 1.34, and stores newer fields and kinds with one warning each",
          "[fake]") {
  const test::RecordedLog log;
  const Bench bench({.logger = log.logger()});
  CHECK(text_at(bench.get("/version"), "/minor") == "34");
  CHECK(text_at(bench.get("/openapi/v3/api/v1"), "/info/version") == "v1.34");

  const std::string templates = "/api/v1/namespaces/default/podtemplates";
  const auto with = [](const std::string& spec) {
    return "{metadata: {generateName: t}, template: {spec: {containers: [{name: c, image: i}], " +
           spec + "}}}";
  };
  bench.create(templates, with("volumes: [{name: v, emptyDir: {}}]"));
  CHECK(log.text().empty());

  for (int round = 0; round < 2; ++round) {
    const Json stored = bench.create(templates, with("schedulingGroup: {podGroupName: g}"));
    CHECK(text_at(stored, "/template/spec/schedulingGroup/podGroupName") == "g");
  }
  CHECK_THAT(log.text(), mentions("PodSpec.schedulingGroup, which Kubernetes 1.34 lacks"));
  CHECK(std::ranges::count(log.text(), '\n') == 1);

  bench.create("/apis/resource.k8s.io/v1/resourceslices",
               "{metadata: {name: s}, spec: {devices: [{name: a}, "
               "{name: b, attributes: {x: {int: 1}, z: {bools: [false]}}}]}}");
  CHECK_THAT(log.text(), mentions("DeviceAttribute.bools") && !mentions("DeviceAttribute.ints"));

  bench.create("/apis/admissionregistration.k8s.io/v1/mutatingadmissionpolicies",
               "metadata: {name: p}");
  CHECK_THAT(log.text(), mentions("MutatingAdmissionPolicies"));
}

TEST_CASE("what is not modelled is said once, when it is met", "[fake]") {
  const test::RecordedLog log;
  const Bench bench({.logger = log.logger()});
  bench.add("plain");
  CHECK(log.text().empty());

  bench.create("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", R"(
    metadata: {name: rules.example.com}
    spec:
      group: example.com
      scope: Cluster
      names: {plural: rules, kind: Rule}
      versions:
      - {name: v1, served: true, storage: true,
         schema: {openAPIV3Schema: {type: object, properties: {id: {type: string, format: ssn}}}}})");
  for (const std::string name : {"a", "b"}) {
    bench.create("/apis/example.com/v1/rules",
                 "{apiVersion: example.com/v1, kind: Rule, metadata: {name: " + name + "}}");
    bench.create("/api/v1/namespaces/default/resourcequotas", "metadata: {name: " + name + "}");
    CHECK(bench.send(HttpMethod::get, "/api/v1/namespaces/default/pods/p/log").status == 501);
  }
  const std::string said = log.text(LogLevel::warning);
  CHECK_THAT(said, mentions("ssn") && mentions("ResourceQuotas") && mentions("pods/log"));
  CHECK(std::ranges::count(said, '\n') == 3);
}

TEST_CASE("no refusal of a Secret repeats its data", "[fake]") {
  const Bench bench;
  const std::string secrets = "/api/v1/namespaces/default/secrets";
  bench.create(secrets, "{metadata: {name: s}, data: {key: c2VjcmV0}}");
  const auto reply = bench.send(HttpMethod::patch, secrets + "/s", "data: {other: 1}");
  CHECK(reply.status == 422);
  CHECK_THAT(reply.body, !mentions("c2VjcmV0"));
}

TEST_CASE("handle refuses a watch, and a malformed request gets a 4xx", "[fake]") {
  const Bench bench;
  CHECK_THROWS_WITH(bench.send(HttpMethod::get, maps + "?watch=1"), mentions("round_trip"));
  CHECK(bench.send(HttpMethod::get, maps + "/%zz").status == 400);
  CHECK(bench.send(HttpMethod::get, "").status == 404);
  CHECK(bench.send(HttpMethod::options, maps).status == 405);
  for (const char* body : {"[]", "7", "metadata: 7", "metadata: {name: a, labels: [x]}"}) {
    CHECK(bench.send(HttpMethod::post, maps, body).status == 400);
  }
  const HttpRequest deep{HttpMethod::post, maps, {}, std::string(100'000, '[')};
  CHECK(bench.server->handle(deep).status == 400);
}

TEST_CASE("a request is described as RBAC sees it", "[fake]") {
  const auto described = [](HttpMethod method, const std::string& target) {
    const fake::RequestInfo info = fake::describe_request({.method = method, .target = target});
    if (!info.is_resource) return info.verb + ' ' + info.path;
    return info.verb + ' ' + info.group + '|' + info.version + '|' + info.resource + '|' +
           info.subresource + '|' + info.namespace_ + '|' + info.name;
  };
  using enum HttpMethod;
  CHECK(described(get, "/apis/apps/v1?timeout=1s") == "get /apis/apps/v1");
  CHECK(described(get, "/api/v1/pods?watch=false") == "list |v1|pods|||");
  CHECK(described(get, maps + "?watch=1&fieldSelector=metadata.name%3Da") ==
        "watch |v1|configmaps||default|a");
  CHECK(described(get, "/api/v1/watch/nodes/n") == "watch |v1|nodes|||n");
  CHECK(described(post, maps) == "create |v1|configmaps||default|");
  CHECK(described(delete_, maps) == "deletecollection |v1|configmaps||default|");
  CHECK(described(delete_, "/api/v1/namespaces/web") == "delete |v1|namespaces||web|web");
  CHECK(described(put, "/api/v1/namespaces/web/finalize") ==
        "update |v1|namespaces|finalize|web|web");
  CHECK(described(patch, "/apis/apps/v1/namespaces/web/deployments/a%3Ab/scale") ==
        "patch apps|v1|deployments|scale|web|a:b");
}

}  // namespace
}  // namespace kubeloop::api_server_test
