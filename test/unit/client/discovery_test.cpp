#include <fmt/core.h>

#include <kubeloop/client/apply_manifest.hpp>
#include <kubeloop/client/rest_mapper.hpp>
#include <kubeloop/loop/manual_loop.hpp>

#include "support/catch.hpp"
#include "support/temporary_directory.hpp"

namespace kubeloop::discovery_test {
namespace {

using namespace std::chrono_literals;

/// Answers by path, after a millisecond. A reply is a body, a status such as "503", or "hang".
struct Pages final : RoundTripper {
  Task<HttpResponse> round_trip(HttpRequest request) override {
    const std::string path = request.target.substr(0, request.target.find('?'));
    ++requests[path];
    const std::string reply = replies.contains(path) ? replies.at(path) : "404";
    co_await sleep_for(reply == "hang" ? Duration(24h) : Duration(1ms));
    if (reply.size() == 3)
      co_return HttpResponse{.status = std::stoi(reply), .body = make_body("")};
    co_return HttpResponse{.body = make_body(reply)};
  }

  std::map<std::string, std::string> replies;
  std::map<std::string, int> requests;
};

std::string entry(const std::string& plural, const std::string& kind,
                  const std::string& more = "") {
  return fmt::format(R"({{"resource":"{}","responseKind":{{"kind":"{}"}},"scope":"Namespaced"{}}})",
                     plural, kind, more);
}

std::string group(const std::string& name, const std::string& versions) {
  return fmt::format(R"({{"metadata":{{"name":"{}"}},"versions":[{}]}})", name, versions);
}

std::string version(const std::string& name, const std::string& entries) {
  return fmt::format(R"({{"version":"{}","resources":[{}]}})", name, entries);
}

std::string aggregated(const std::string& groups) {
  return R"({"kind":"APIGroupDiscoveryList","items":[)" + groups + "]}";
}

struct Server {
  test::TemporaryDirectory files;
  ManualLoop manual;
  std::shared_ptr<Pages> pages = std::make_shared<Pages>();
  Client client{manual.loop(), pages};
  Discovery discovery{client};
  RestMapper mapper{discovery};

  Server() {
    pages->replies["/api"] = aggregated(
        group("", version("v1", entry("pods", "Pod", R"(,"shortNames":["po"],"categories":["all"],
                                  "subresources":[{"subresource":"eviction","verbs":["create"],
                                  "responseKind":{"group":"policy","version":"v1","kind":"Eviction"}}])") +
                                    ',' + entry("events", "Event"))));
    serve_groups();
  }

  void serve_groups(const std::string& more = "") const {
    const std::string scalers =
        entry("scalers", "Scaler", R"(,"categories":["all"],"shortNames":["old"])");
    pages->replies["/apis"] = aggregated(
        group("events.k8s.io", version("v1", entry("events", "Event"))) + ',' +
        group("auto.io",
              version("v2", scalers) + ',' +
                  version("v1", scalers + ',' + entry("olds", "Old") + R"(,{"resource":"bare"})")) +
        ',' +
        group("auto",
              version("v1", entry("scalers", "Scaler", R"(,"shortNames":["po"])") + ',' +
                                entry("mice", "LabMouse", R"(,"singularResource":"mouse")"))) +
        more);
  }

  void serve_legacy() const {
    pages->replies = {
        {"/api", R"({"kind":"APIVersions","versions":["v1"]})"},
        {"/api/v1", R"({"resources":[{"name":"pods/log","kind":"Pod","verbs":["get"]},
                                     {"name":"pods","namespaced":true,"kind":"Pod"},
                                     {"name":"orphan/status","kind":"Orphan"}]})"},
        {"/apis", R"({"groups":[
           {"name":"metrics.k8s.io","versions":[{"version":"v1beta1"}]},
           {"name":"a.io","versions":[{"version":"v2"},{"version":"v1"}],"preferredVersion":{"version":"v1"}}]})"},
        {"/apis/a.io/v1", R"({"resources":[{"name":"zones","kind":"Zone","verbs":null}]})"},
        {"/apis/a.io/v2", R"({"resources":[{"name":"zones","kind":"Zone"}]})"}};
  }

  std::string resolve(const std::string& name) {
    const ApiResource found = manual.run(mapper.resource_named(name));
    return found.api_version() + ' ' + found.plural;
  }
  [[nodiscard]] Discovery on_disk(const std::string& key = "https://u:s3cret@one") const {
    return Discovery(client, {.cache_directory = files.path(), .cache_key = key});
  }
  [[nodiscard]] std::filesystem::path cache_file() const {
    return std::filesystem::directory_iterator(files / "kubeloop/discovery-v1")->path();
  }
  [[nodiscard]] int fetches() const { return pages->requests["/apis"]; }
};

TEST_CASE_METHOD(Server, "names resolve with kubectl's priorities", "[discovery]") {
  const std::map<std::string, std::string> cases{
      {"pods", "v1 pods"},
      {"Pod", "v1 pods"},
      {"PO", "v1 pods"},
      {"pods.v1.", "v1 pods"},
      {"pods.", "v1 pods"},
      {"events", "v1 events"},
      {"events.events.k8s.io", "events.k8s.io/v1 events"},
      {"event.events", "events.k8s.io/v1 events"},
      {"scalers", "auto.io/v2 scalers"},
      {"Scaler.v1.auto.io", "auto.io/v1 scalers"},
      {"scalers.auto", "auto/v1 scalers"},
      {"po.auto", "auto/v1 scalers"},
      {"old", "auto.io/v1 olds"},
      {"mouse", "auto/v1 mice"},
      {"LabMouse", "auto/v1 mice"}};
  for (const auto& each : cases) {
    CAPTURE(each.first);
    CHECK(resolve(each.first) == each.second);
  }
  CHECK(pages->requests == std::map<std::string, int>{{"/api", 1}, {"/apis", 1}});
  for (const char* name : {"", ".", "bare", "pods.apps", "scalers.v3.auto.io"}) {
    CHECK_THROWS_AS(resolve(name), UnknownResourceError);
  }
}

TEST_CASE_METHOD(Server, "a kind must match exactly, and a near miss is named", "[discovery]") {
  CHECK(manual.run(mapper.resource_of_kind("auto.io/v1", "Scaler")).version == "v1");
  CHECK_THROWS_WITH(manual.run(mapper.resource_of_kind("auto.io/v1beta1", "Scaler")),
                    mentions(R"(It has "Scaler" in "auto.io/v2")"));
  CHECK_THROWS_WITH(manual.run(mapper.resource_of_kind("v1", "pod")), mentions(R"(It has "Pod")"));
}

TEST_CASE_METHOD(Server, "a category gives each member once, in its preferred version",
                 "[discovery]") {
  const auto all = manual.run(mapper.category("all"));
  REQUIRE(all.size() == 2);
  CHECK(all[0].plural == "pods");
  CHECK(all[1].api_version() == "auto.io/v2");
  CHECK_THROWS_AS(manual.run(mapper.category("none")), UnknownResourceError);
}

Task<> resolve_later(RestMapper mapper, Duration delay, std::string name) {
  co_await sleep_for(delay);
  co_await mapper.resource_named(std::move(name));
}

TEST_CASE_METHOD(Server, "a new CRD is found at once, and misses share their requests",
                 "[discovery]") {
  resolve("pods");
  serve_groups(',' + group("new.io", version("v1", entry("things", "Thing"))));
  std::vector<Task<>> lookups;
  lookups.reserve(20);
  for (int count = 0; count < 20; ++count) lookups.push_back(resolve_later(mapper, 0s, "thing"));
  manual.run(run_all(std::move(lookups)));
  CHECK(fetches() <= 3);
  CHECK(resolve("thing") == "new.io/v1 things");
}

Task<> refresh(Discovery discovery) { co_await discovery.refresh(); }

TEST_CASE_METHOD(Server, "a miss does not settle for a fetch that began before it", "[discovery]") {
  resolve("pods");
  manual.spawn(refresh(discovery));
  manual.advance(1500us);
  REQUIRE(fetches() == 2);
  serve_groups(',' + group("new.io", version("v1", entry("things", "Thing"))));
  CHECK(resolve("things") == "new.io/v1 things");
}

TEST_CASE_METHOD(Server,
                 "a stale group is a failure beside the results, and is asked for again soon",
                 "[discovery]") {
  serve_groups(',' + group("metrics.k8s.io", R"({"version":"v1beta1","freshness":"Stale"})"));
  const Discovery cached = on_disk();
  const auto served = manual.run(cached.resources());
  REQUIRE(served->failures.size() == 1);
  CHECK(served->failures[0].api_version == "metrics.k8s.io/v1beta1");
  CHECK(served->find("pods") != nullptr);
  CHECK(std::filesystem::is_empty(files.path()));
  CHECK_THROWS_WITH(resolve("podmetrics"),
                    mentions("metrics.k8s.io/v1beta1, which could not be listed"));

  serve_groups();
  manual.advance(30s);
  CHECK(manual.run(cached.resources())->failures.empty());
}

TEST_CASE_METHOD(Server, "legacy discovery works around a group that fails", "[discovery]") {
  serve_legacy();
  const std::string trouble = GENERATE("503", "<html>", "hang");
  pages->replies["/apis/metrics.k8s.io/v1beta1"] = trouble;
  const auto served = manual.run(discovery.resources());
  REQUIRE(served->failures.size() == 1);
  CHECK_THAT(served->failures[0].reason, mentions("/apis/metrics.k8s.io/v1beta1"));
  CHECK(pages->requests["/apis/metrics.k8s.io/v1beta1"] == (trouble == "hang" ? 1 : 2));

  REQUIRE(served->resources.size() == 3);
  CHECK(served->resources[0].singular == "pod");
  CHECK(served->resources[0].subresources ==
        std::vector<DiscoveredSubresource>{{"log", "v1", "Pod", {"get"}}});
  CHECK(served->preferred().back().resource ==
        ApiResource{"a.io", "v1", "Zone", "zones", Scope::cluster});
}

TEST_CASE_METHOD(Server, "a server may lack /api, but must not refuse it or be something else",
                 "[discovery]") {
  pages->replies["/api"] = "401";
  CHECK_THROWS_AS(resolve("scalers"), ApiError);
  pages->replies["/api"] = R"({"hello":"world"})";
  CHECK_THROWS_WITH(resolve("scalers"), mentions("Kubernetes API server"));
  pages->replies.erase("/api");
  CHECK(resolve("scalers") == "auto.io/v2 scalers");
}

TEST_CASE_METHOD(Server, "the cache on disk serves other processes until it is too old",
                 "[discovery]") {
  const auto first = manual.run(on_disk().resources());
  manual.advance(9min);
  const Discovery second = on_disk();
  CHECK(manual.run(second.resources())->resources == first->resources);
  CHECK(fetches() == 1);
  CHECK_THAT(cache_file().string() + test::read_file(cache_file()), !mentions("s3cret"));

  manual.run(on_disk("https://other").resources());
  CHECK(fetches() == 2);
  manual.advance(1min);
  manual.run(on_disk().resources());
  manual.run(second.resources());
  CHECK(fetches() == 4);
  CHECK_THROWS_AS(on_disk(""), InvalidArgument);
}

TEST_CASE_METHOD(Server, "a damaged or unwritable cache on disk does no harm", "[discovery]") {
  const auto whole = manual.run(on_disk().resources());
  const std::string good = test::read_file(cache_file());
  Json from_the_future = parse_json(good);
  from_the_future.at("saved") = std::numeric_limits<std::int64_t>::max();
  for (const std::string& bad : {std::string(), good.substr(0, good.size() / 2), std::string("[]"),
                                 write_json(from_the_future)}) {
    files.write(cache_file(), bad);
    const int before = fetches();
    CHECK(manual.run(on_disk().resources())->resources == whole->resources);
    manual.run(on_disk().resources());
    CHECK(fetches() == before + 1);
  }
  const Discovery blocked(client, {.cache_directory = cache_file(), .cache_key = "one"});
  CHECK(manual.run(blocked.resources())->resources == whole->resources);
}

TEST_CASE_METHOD(Server, "a vendor's version is read as numbers", "[discovery]") {
  pages->replies["/version"] = GENERATE(R"({"major":"1","minor":"31+","gitVersion":"v1.31.2-eks"})",
                                        R"({"major":"","minor":"","gitVersion":"v1.31.2-eks"})");
  const ServerVersion found = manual.run(discovery.server_version());
  CHECK(found.git_version == "v1.31.2-eks");
  CHECK(found.at_least(1, 31));
  CHECK_FALSE(found.at_least(1, 32));
}

TEST_CASE_METHOD(Server, "an OpenAPI document is fetched again only when its hash changes",
                 "[discovery]") {
  const auto serve_index = [&](const std::string& hash) {
    pages->replies["/openapi/v3"] =
        R"({"paths":{"apis/a.io":{},"version":{},"apis/a.io/v1":{"serverRelativeURL":"/x?hash=)" +
        hash + "\"}}}";
  };
  pages->replies["/openapi/v3/apis/a.io/v1"] = R"({"components":{"schemas":{"Zone":{
    "x-kubernetes-group-version-kind":[{"group":"a.io","version":"v1","kind":"Zone"}],
    "properties":{"lost":{"$ref":"#/nowhere"},"loop":{"$ref":"#/components/schemas/Zone/properties/loop"}}}}}})";
  serve_index("1");
  CHECK(manual.run(discovery.openapi_versions()) == std::vector<std::string>{"a.io/v1"});
  CHECK_FALSE(manual.run(discovery.openapi("b.io/v1")));
  CHECK_FALSE(manual.run(discovery.schema({"a.io", "v1", "Other"})));
  const auto zone = manual.run(discovery.schema({"a.io", "v1", "Zone"}));
  CHECK_THROWS_WITH(zone && zone->property("lost"), mentions("#/nowhere"));
  CHECK_THROWS_AS(zone && zone->property("loop"), DecodeError);
  CHECK(pages->requests["/openapi/v3/apis/a.io/v1"] == 1);
  serve_index("2");
  manual.run(discovery.openapi("a.io/v1"));
  CHECK(pages->requests["/openapi/v3/apis/a.io/v1"] == 2);
}

TEST_CASE_METHOD(Server, "a manifest that can never be applied whole sends nothing",
                 "[discovery]") {
  const std::string metadata =
      GENERATE("generateName: a-", "name: a, creationTimestamp: '2025-01-01T00:00:00Z'");
  const auto objects = parse_manifest(
      "{apiVersion: v1, kind: Pod, metadata: {name: fine}}\n---\n"
      "{apiVersion: v1, kind: Pod, metadata: {" +
      metadata + "}}");
  CHECK_THROWS_WITH(manual.run(apply_manifest(client, objects)), mentions("object 2 of 2"));
  CHECK(pages->requests.empty());
}

TEST_CASE_METHOD(Server, "a manifest's CRD that is never served ends in a timeout that names it",
                 "[discovery]") {
  serve_groups(
      ',' + group("apiextensions.k8s.io",
                  version("v1", entry("customresourcedefinitions", "CustomResourceDefinition"))));
  const std::string crd =
      R"({"apiVersion":"apiextensions.k8s.io/v1","kind":"CustomResourceDefinition",
    "metadata":{"name":"things.new.io"},
    "spec":{"group":"new.io","names":{"kind":"Thing"},"versions":[{"name":"v1","served":true}]}})";
  std::string& groups = pages->replies["/apis"];
  groups.replace(groups.rfind("Namespaced"), 10, "Cluster");
  pages->replies["/apis/apiextensions.k8s.io/v1/customresourcedefinitions/things.new.io"] = crd;
  CHECK_THROWS_WITH(manual.run(apply_manifest(client, parse_manifest(crd))),
                    mentions("\"things.new.io\": the server does not serve it after 1m"));
}

}  // namespace
}  // namespace kubeloop::discovery_test
