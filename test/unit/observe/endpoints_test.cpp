#include "observe/endpoints.hpp"

#include <kubeloop/http/transport.hpp>
#include <kubeloop/loop/manual_loop.hpp>

#include "observe/access_review.hpp"
#include "observe/bind_address.hpp"
#include "observe/pages.hpp"
#include "support/catch.hpp"
#include "support/certificates.hpp"
#include "support/recorded_log.hpp"
#include "support/scripted_server.hpp"
#include "support/socket_loop.hpp"
#include "support/temporary_directory.hpp"

namespace kubeloop::endpoints_test {
namespace {

using namespace std::chrono_literals;
using detail::HealthChecks;

TEST_CASE("bind addresses are read as kubebuilder's are", "[observe]") {
  CHECK_FALSE(detail::parse_bind_address("0"));
  const auto read = [](const char* text) {
    return detail::parse_bind_address(text).value().text();
  };
  CHECK(read(":8081") == ":8081");
  CHECK(read("127.0.0.1:0") == "127.0.0.1:0");
  CHECK(read("localhost:80") == "127.0.0.1:80");
  CHECK(read("[::1]:8443") == "[::1]:8443");
  for (const char* bad : {"8080", ":", ":65536", ":-1", ":80x", "::1:80", "[]:80", "web:80"}) {
    INFO(bad);
    CHECK_THROWS_WITH(detail::parse_bind_address(bad), mentions("Write it as :8080"));
  }
}

TEST_CASE("health checks answer together, alone, and with exclusions", "[observe]") {
  HealthChecks checks("readyz");
  checks.add("ping", [] {});
  checks.add("database", [] { throw Error("no\nroute"); });
  const auto answer = [&](const char* target) {
    const detail::TextReply reply = checks.answer(target);
    return std::to_string(reply.status) + ' ' + reply.body;
  };
  CHECK(answer("/readyz") ==
        "500 [+]ping ok\n[-]database failed: no\\nroute\nreadyz check failed\n");
  CHECK(answer("/readyz/?exclude=database") == "200 ok");
  CHECK(answer("/readyz?verbose&exclude=database&exclude=x%0Ay") ==
        "200 [+]ping ok\n[+]database excluded: ok\nwarn: there is no check \"x\\ny\" to exclude\n"
        "readyz check passed\n");
  CHECK(answer("/readyz/ping") == "200 ok");
  CHECK(answer("/readyz/database") == "500 database failed: no\\nroute\n");
  CHECK(checks.answer("/readyz/other").status == 404);
  CHECK(checks.answer("/readyzz").status == 404);
  CHECK(checks.answer("/readyz?%zz").status == 400);

  CHECK_THROWS_WITH(checks.add("ping", [] {}), mentions("taken"));
  CHECK_THROWS_AS(checks.add("a/b", [] {}), InvalidArgument);
  CHECK_THROWS_AS(checks.add("empty", nullptr), InvalidArgument);
}

struct Guarded {
  ManualLoop loop;
  test::RecordedLog log;
  std::shared_ptr<test::ScriptedServer> cluster = std::make_shared<test::ScriptedServer>();
  std::shared_ptr<RoundTripper> guard = detail::review_access(
      Client(loop.loop(), cluster, {.protobuf = false, .log = log.logger()}),
      detail::serve_pages([](std::string_view) { return detail::text_response({}); }));

  void will_answer(bool allowed) const {
    cluster->reply(201, R"({"apiVersion": "authentication.k8s.io/v1", "kind": "TokenReview",
      "status": {"authenticated": true, "user": {"username": "ann", "groups": ["ops"]}}})");
    cluster->reply(201, R"({"apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview",
      "status": {"allowed": )" +
                            std::string(allowed ? "true}}" : "false}}"));
  }
  int status_for(const std::string& authorization, const std::string& target = "/metrics") {
    HttpRequest request{.target = target};
    if (!authorization.empty()) request.headers.set("Authorization", authorization);
    return loop.run(guard->round_trip(request)).status;
  }
};

TEST_CASE("a request with no bearer token is refused without a review", "[observe]") {
  Guarded test;
  for (const char* header : {"", "Bearer", "Bearer ", "Basic YTpi"}) {
    CHECK(test.status_for(header) == 401);
  }
  CHECK(test.cluster->requests.empty());
}

TEST_CASE("a review holds for a minute, for its own token and path", "[observe]") {
  Guarded test;
  test.will_answer(true);
  CHECK(test.status_for("Bearer good", "/metrics?x=1") == 200);
  const Json asked = parse_json(test.cluster->requests.at(1).body).at("spec");
  CHECK(asked.at("nonResourceAttributes") == parse_json(R"({"path": "/metrics", "verb": "get"})"));
  CHECK(asked.at("groups") == parse_json(R"(["ops"])"));
  test.loop.advance(59s);
  CHECK(test.status_for("bearer good") == 200);
  CHECK(test.cluster->requests.size() == 2);

  test.will_answer(false);
  CHECK(test.status_for("Bearer good", "/debug/controllers") == 403);
  test.will_answer(false);
  CHECK(test.status_for("Bearer other") == 403);
  test.loop.advance(1s);
  test.will_answer(false);
  CHECK(test.status_for("Bearer good") == 403);
}

TEST_CASE("a review that fails lets nobody in, and is not remembered", "[observe]") {
  Guarded test;
  test.cluster->reply(403, "");
  CHECK(test.status_for("Bearer hunter2") == 500);
  CHECK(test.status_for("Bearer hunter2") == 500);
  CHECK_THAT(test.log.text(), mentions("tokenreviews"));
  CHECK_THAT(test.log.text(), !mentions("hunter2"));
  test.will_answer(true);
  CHECK(test.status_for("Bearer hunter2") == 200);
}

struct Served {
  test::SocketLoop loop;
  test::RecordedLog log;

  [[nodiscard]] detail::Endpoints open(const ObserveOptions& options) const {
    const auto client = [this] {
      return Client(loop.loop(), std::make_shared<test::ScriptedServer>());
    };
    return {loop.loop(), options, {.client = client}, log.logger()};
  }
  [[nodiscard]] std::string url() const {
    const std::string text = log.text();
    const std::size_t start = text.find("http");
    return text.substr(start, text.find('\n', start) - start);
  }
  int status_of(const HttpRequest& request, const std::string& ca_pem = {}) {
    const auto transport =
        make_transport(loop.loop(), {.server = url(), .tls = {.ca_pem = ca_pem}});
    return loop.run(transport->round_trip(request)).status;
  }
};

TEST_CASE("the metrics listener serves the debug page only when asked to", "[observe]") {
  Served test;
  auto endpoints = test.open({.metrics_address = "127.0.0.1:0", .metrics_secure = false});
  const auto running = test.loop.spawn(endpoints.run());
  CHECK(test.status_of({.target = "/metrics"}) == 200);
  CHECK(test.status_of({.method = HttpMethod::post, .target = "/metrics"}) == 405);
  CHECK(test.status_of({.target = "/debug/controllers"}) == 404);

  const std::string taken = test.url().substr(std::string_view("http://").size());
  CHECK_THROWS_WITH(test.open({.health_address = taken}), mentions("cannot serve health probes"));
}

TEST_CASE("a renewed certificate is served, and half of one is not", "[observe]") {
  Served test;
  test::TemporaryDirectory folder;
  const ObserveOptions options{.metrics_address = "127.0.0.1:0",
                               .metrics_certificate_folder = folder.path().string()};
  CHECK_THROWS_WITH(test.open(options), mentions("tls.crt"));
  folder.write("tls.crt", "");
  folder.write("tls.key", "");
  CHECK_THROWS_WITH(test.open(options), mentions("empty"));

  const test::CertificateAuthority old_authority("old");
  const test::CertificateAuthority new_authority("new");
  const TlsIdentity first = old_authority.server();
  const TlsIdentity second = new_authority.server();
  folder.write("tls.crt", first.certificate_pem);
  folder.write("tls.key", first.key_pem);
  auto endpoints = test.open(options);
  const auto running = test.loop.spawn(endpoints.run());
  const auto wait_for = [&](const char* line) {
    test.loop.run_until([&] { return test.log.text().find(line) != std::string::npos; });
  };

  folder.write("tls.crt", second.certificate_pem);
  wait_for("keeping the old certificate");
  CHECK(test.status_of({.target = "/metrics"}, old_authority.pem()) == 401);
  folder.write("tls.key", second.key_pem);
  wait_for("serving a new certificate");
  CHECK(test.status_of({.target = "/metrics"}, new_authority.pem()) == 401);
}

}  // namespace
}  // namespace kubeloop::endpoints_test
