#include <fmt/core.h>

#include <csignal>
#include <kubeloop/http/transport.hpp>
#include <kubeloop/object/json.hpp>
#include <sstream>

#include "support/catch.hpp"
#include "support/control_plane.hpp"
#include "support/paths.hpp"
#include "support/socket_loop.hpp"

namespace kubeloop::observe_test {
namespace {

using namespace std::chrono_literals;
using test::eventually;

/// A process of observed_operator.cpp, in a namespace of its own.
struct Observed {
  test::ControlPlane& plane = test::shared_control_plane();
  std::string space = plane.fresh_namespace();
  test::Process process;
  test::SocketLoop loop;
  std::string health = logged("serving health probes", "url");
  std::string metrics = logged("serving metrics", "url");

  explicit Observed(std::vector<std::string> flags = {"--metrics-secure=false"})
      : process(command(std::move(flags))) {}

  [[nodiscard]] std::vector<std::string> command(std::vector<std::string> flags) const {
    flags.insert(
        flags.begin(),
        {test::program_path("observed-operator"), "--kubeconfig=" + plane.kubeconfig().string(),
         "--watch-namespace=" + space, "--log-format=json", "--log-level=debug", "--debug-endpoint",
         "--health-probe-bind-address=127.0.0.1:0", "--metrics-bind-address=127.0.0.1:0"});
    return flags;
  }

  [[nodiscard]] std::string logged(std::string_view part, std::string_view field) const {
    return std::string(parse_json(process.wait_for_line(part)).at(field).as_string());
  }

  /// The status, a line end, and the body.
  std::string get(const std::string& server, const std::string& target,
                  const std::string& token = {}) {
    HttpRequest request{.target = target};
    if (!token.empty()) request.headers.set("Authorization", "Bearer " + token);
    const auto transport =
        make_transport(loop.loop(), {.server = server, .tls = {.insecure = true}});
    const HttpResponse response = loop.run(transport->round_trip(request));
    return fmt::format("{}\n{}", response.status, loop.run(read_all(*response.body, 1U << 20U)));
  }
  std::string page(const std::string& target) { return get(metrics, target).substr(4); }
  bool comes_to_show(const std::string& target, const std::string& part) {
    return eventually([&] { return page(target).find(part) != std::string::npos; });
  }

  std::string kubectl(std::vector<std::string> arguments) const {
    arguments.push_back("--namespace=" + space);
    return plane.kubectl(arguments);
  }
  void create(const std::string& name, const std::string& entry) const {
    kubectl({"create", "configmap", name, "--from-literal=" + entry});
  }
};

TEST_CASE("an operator shows what it did and why, and never a value", "[observe]") {
  Observed test;
  test.create("blog", "word=hunter2");
  test.create("broken", "fail=");
  REQUIRE(test.comes_to_show("/metrics", "copier_copies_total 1\n"));
  test.kubectl({"patch", "configmap", "blog", "-p", R"({"data": {"word": "hunter3"}})"});
  const std::string why = "Secret " + test.space + "/blog updated (data.word)";
  REQUIRE(test.comes_to_show("/debug/controllers", why));
  REQUIRE(test.comes_to_show("/debug/controllers", R"("outcome": "terminal")"));

  const std::string scrape = test.page("/metrics");
  for (const std::string& line : std::vector<std::string>{
           R"(controller_runtime_terminal_reconcile_errors_total{controller="copier"} 1)",
           R"(controller_runtime_max_concurrent_reconciles{controller="copier"} 2)",
           R"(kubeloop_cache_objects{cluster="",resource="secrets"} 1)",
           fmt::format(R"(rest_client_requests_total{{code="201",host="{}",method="PATCH"}} 1)",
                       test.plane.server().substr(std::string_view("https://").size()))}) {
    CHECK_THAT(scrape, mentions(line + '\n'));
  }
  CHECK(test.get(test.health, "/readyz?verbose") ==
        "200\n[+]own ok\n[+]caches ok\nreadyz check passed\n");
  CHECK(test.logged(why, "controller") == "copier");

  const std::string debug = test.page("/debug/controllers") + test.page("/debug/caches");
  CHECK_THAT(debug, mentions('"' + test.space + "/broken\": {"));
  test.process.signal(SIGTERM);
  const test::ProcessResult end = test.process.wait();
  CHECK(end.exit_code == 0);
  // The second is the start of both values in base64.
  CHECK_THAT(end.err + debug + scrape, !mentions("hunter") && !mentions("aHVudGVy"));
  std::istringstream lines(end.err);
  for (std::string line; std::getline(lines, line);) {
    CHECK(parse_json(line).at("ts").as_string().ends_with('Z'));
  }
}

// Hidden from a plain run, because it needs tools/with-promtool.
TEST_CASE("promtool finds no fault in an operator's metrics", "[.promtool]") {
  Observed test;
  test.create("blog", "word=hello");
  REQUIRE(test.comes_to_show("/metrics", "copier_copies_total 1\n"));
  const std::string scrape = test.page("/metrics");
  const auto checked = test::run_process({"promtool", "check", "metrics"}, {.input = scrape});
  INFO(checked.err);
  CHECK(checked.exit_code == 0);
  CHECK_THAT(scrape, mentions("process_resident_memory_bytes"));
}

TEST_CASE("/readyz names the cache that has not synced, and why", "[observe]") {
  Observed test({"--read-missing-kind"});
  test.process.wait_for_line("lates.observe.example.com");
  std::string reply;
  REQUIRE(eventually([&] {
    reply = test.get(test.health, "/readyz");
    return reply.find("kubectl apply") != std::string::npos;
  }));
  CHECK_THAT(reply, mentions("500\n[+]own ok\n[-]caches failed: "));
  CHECK_THAT(reply, mentions("lates.observe.example.com"));
  CHECK(test.get(test.health, "/readyz?exclude=caches") == "200\nok");
  CHECK(test.get(test.health, "/healthz") == "200\nok");
}

TEST_CASE("secure metrics go only to accounts that the cluster allows", "[observe]") {
  Observed test(std::vector<std::string>{});
  REQUIRE(test.metrics.starts_with("https://127.0.0.1:"));
  const auto token_of = [&](const std::string& account) {
    test.kubectl({"create", "serviceaccount", account});
    const std::string token = test.kubectl({"create", "token", account});
    return token.substr(0, token.find('\n'));
  };
  const std::string scraper = token_of("scraper");
  test.kubectl({"create", "clusterrole", test.space, "--verb=get", "--non-resource-url=/metrics"});
  test.kubectl({"create", "clusterrolebinding", test.space, "--clusterrole=" + test.space,
                "--serviceaccount=" + test.space + ":scraper"});

  CHECK(test.get(test.metrics, "/metrics").starts_with("401"));
  CHECK(test.get(test.metrics, "/metrics", "made-up").starts_with("401"));
  CHECK(test.get(test.metrics, "/metrics", token_of("stranger")).starts_with("403"));
  CHECK(eventually([&] { return test.get(test.metrics, "/metrics", scraper).starts_with("200"); }));
  CHECK(test.get(test.metrics, "/debug/controllers", scraper).starts_with("403"));
  CHECK_THAT(test.process.err(), !mentions(scraper));
}

TEST_CASE("a reconciler that blocks is named, and the endpoints still answer", "[observe]") {
  test::TemporaryDirectory files;
  Observed test;
  test.create("innocent", "wait=");
  test.process.wait_for_line(R"("msg":"waiting")");
  test.process.signal(SIGSTOP);
  std::this_thread::sleep_for(1500ms);
  test.process.signal(SIGCONT);
  test.create("culprit", "block-until=" + (files / "released").string());

  CHECK(test.logged("blocks its loop", "key") == test.space + "/culprit");
  CHECK(test.logged("blocks its loop", "controller") == "copier");
  CHECK(test.get(test.health, "/readyz") == "200\nok");
  CHECK_THAT(test.page("/metrics"), mentions("blocked_loops_total{controller=\"copier\"} 1\n"));
  CHECK_THAT(test.page("/metrics"), mentions("active_workers{controller=\"copier\"} 2\n"));
  CHECK(parse_json(test.page("/debug/controllers"))
            .at_pointer("/controllers/0/queue/running/count") == 2);

  files.write("released", "");
  test.process.signal(SIGTERM);
  CHECK(test.process.wait().exit_code == 0);
}

TEST_CASE("a fight over a field is reported with the other manager", "[observe]") {
  Observed test;
  test.create("blog", "word=ours");
  REQUIRE(test.comes_to_show("/metrics", "copier_copies_total 1\n"));
  REQUIRE(eventually([&] {
    test.kubectl({"patch", "secret", "blog", "--field-manager=rival", "-p",
                  R"({"stringData": {"word": "theirs"}})"});
    return test.process.err().find("hot loop") != std::string::npos;
  }));
  CHECK(test.logged("hot loop", "object") == "Secret " + test.space + "/blog");
  CHECK(test.logged("hot loop", "field") == "data.word");
  CHECK(test.logged("hot loop", "other_manager") == "rival");
  CHECK_THAT(test.page("/metrics"), mentions("hot_loops_total{controller=\"copier\"} 1\n"));
}

TEST_CASE("metrics tell the leader from a standby, which is ready too", "[observe]") {
  const std::string lease =
      "--leader-election-namespace=" + test::shared_control_plane().fresh_namespace();
  const std::vector<std::string> flags{"--metrics-secure=false", "--leader-elect", lease};
  const std::string status = R"(leader_election_master_status{name="observed-operator"} )";
  Observed first(flags);
  REQUIRE(first.comes_to_show("/metrics", status + '1'));
  Observed second(flags);
  CHECK(eventually([&] { return second.get(second.health, "/readyz") == "200\nok"; }));
  CHECK_THAT(second.page("/metrics"), mentions(status + '0'));
  first.process.signal(SIGTERM);
  CHECK(second.comes_to_show("/metrics", status + '1'));
}

TEST_CASE("a bad address is a mistake of the command line", "[observe]") {
  const auto result = test::run_process(
      {test::program_path("observed-operator"), "--health-probe-bind-address=8081"});
  CHECK(result.exit_code == 2);
  CHECK_THAT(result.err, mentions("--health-probe-bind-address: \"8081\" is no address"));
}

}  // namespace
}  // namespace kubeloop::observe_test
