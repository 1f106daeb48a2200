// Waits, retries on conflict and tables, where a real server cannot be made to misbehave.
#include <kubeloop/client/client.hpp>
#include <kubeloop/client/retry_on_conflict.hpp>
#include <kubeloop/client/table_client.hpp>
#include <kubeloop/client/wait.hpp>
#include <kubeloop/loop/manual_loop.hpp>

#include "support/catch.hpp"
#include "support/scripted_server.hpp"
#include "support/widget_stream.hpp"

namespace kubeloop::conveniences_test {
namespace {

using namespace std::chrono_literals;
using test::ScriptedServer;
using test::watch_event;
using test::Widget;
using test::widget_at;

Json refusal(int code, const std::string& reason) {
  return to_json(Status{.status = "Failure", .message = "no", .reason = reason, .code = code});
}

struct Rig {
  void list(const std::vector<Widget>& items) const {
    server->reply(
        200, R"({"metadata":{"resourceVersion":"4"},"items":)" + write_json(to_json(items)) + '}');
  }
  [[nodiscard]] const std::string& target(std::size_t request) const {
    return server->requests.at(request).target;
  }

  ManualLoop manual;
  std::shared_ptr<ScriptedServer> server = std::make_shared<ScriptedServer>();
  ResourceClient<Widget> widgets = Client(manual.loop(), server).resource<Widget>("web");
};

bool is_blue(const Widget& widget) { return widget.spec.color == "blue"; }

Widget ready_at(int version, std::int64_t observed) {
  Widget widget = widget_at("a", version);
  widget.metadata.generation = 2;
  widget.status.conditions = {{.type = "Other", .status = "True"},
                              {.type = "Ready", .status = "True", .observed_generation = observed}};
  return widget;
}

TEST_CASE("a wait for what is already so opens no watch", "[client][wait]") {
  Rig rig;
  rig.list({widget_at("a", 1, "blue"), widget_at("another", 2)});
  CHECK(rig.manual.run(wait_until(rig.widgets, "a", is_blue, 1min))->metadata.name == "a");
  CHECK(rig.server->requests.size() == 1);
  CHECK_THAT(rig.target(0), mentions("fieldSelector=metadata.name"));
}

TEST_CASE("a wait survives broken watches, a 410 and a server that is away", "[client][wait]") {
  Rig rig;
  rig.list({});
  rig.server->reply({.chunks = {watch_event("ADDED", widget_at("a", 5)), test::bookmark_event(6)},
                     .ending = ScriptedServer::Ending::reset});
  rig.server->reply({.failure = TransportError::Cause::unreachable});
  rig.server->reply(200, watch_event("ERROR", refusal(410, "Expired")));
  rig.server->reply(503, write_json(refusal(503, "ServiceUnavailable")));
  rig.list({widget_at("a", 7)});
  rig.server->reply(200, watch_event("MODIFIED", widget_at("a", 8, "blue")));
  CHECK(rig.manual.run(wait_until(rig.widgets, "a", is_blue, 1min))->metadata.resource_version ==
        "8");
  CHECK_THAT(rig.target(3), mentions("resourceVersion=6"));
}

TEST_CASE("a wait does not hammer a server that ends every watch at once", "[client][wait]") {
  Rig rig;
  rig.list({});
  for (int i = 0; i < 100; ++i) rig.server->reply({});
  CHECK_THROWS_WITH(rig.manual.run(wait_until(rig.widgets, "a", is_blue, 30s)),
                    mentions("It did not exist"));
  CHECK(rig.server->requests.size() < 25);
}

TEST_CASE("a wait that runs out says what it last saw", "[client][wait]") {
  Widget stuck = widget_at("a", 3);
  stuck.metadata.finalizers = {"example.com/hold"};
  stuck.status.conditions = {{.type = "Ready", .status = "False", .reason = "NoImage"}};
  Rig rig;
  rig.list({stuck});
  rig.server->reply({.failure = TransportError::Cause::unreachable});
  CHECK_THROWS_MATCHES(
      rig.manual.run(wait_for_condition(rig.widgets, "a", "Ready", 5s)), TimeoutError,
      Catch::Matchers::Message(
          "waited 5s in vain for Widget \"web/a\" to be \"Ready\". It was last seen at "
          "resourceVersion 3, finalizer \"example.com/hold\", Ready=False (NoImage). The last "
          "failure: cannot watch widgets.test.example.com in \"web\": scripted failure"));
}

TEST_CASE("what waiting cannot mend ends a wait at once", "[client][wait]") {
  Rig rig;
  const TimePoint start = rig.manual.loop().now();
  rig.server->reply(403, write_json(refusal(403, "Forbidden")));
  CHECK_THROWS_AS(rig.manual.run(wait_until_gone(rig.widgets, "a", 1min)), ApiError);
  rig.list({widget_at("a", 1)});
  const auto failing = [](const Widget&) -> bool { throw TimeoutError("my own"); };
  CHECK_THROWS_WITH(rig.manual.run(wait_until(rig.widgets, "a", failing, 1min)), "my own");
  CHECK_THROWS_AS(rig.manual.run(wait_until_gone(rig.widgets, "", 1min)), InvalidArgument);
  CHECK_THROWS_WITH(rig.manual.run(wait_until_gone(rig.widgets.in(""), "a", 1min)),
                    mentions("has no namespace"));
  CHECK(rig.manual.loop().now() == start);
}

TEST_CASE("a condition of an earlier generation does not end a wait", "[client][wait]") {
  Rig rig;
  rig.list({ready_at(1, 1)});
  rig.server->reply(200, watch_event("MODIFIED", ready_at(5, 2)));
  const auto ready = rig.manual.run(wait_for_condition(rig.widgets, "a", "Ready", 1min));
  CHECK(ready->metadata.resource_version == "5");
}

TEST_CASE("an object is gone once it is deleted, or another has its name", "[client][wait]") {
  Widget reborn = widget_at("a", 9);
  reborn.metadata.uid = "another";
  Rig rig;
  std::string uid;
  rig.list({widget_at("a", 1)});
  std::size_t requests = 1;
  SECTION("deleted") {
    rig.server->reply(200, watch_event("DELETED", widget_at("a", 5)));
    requests = 2;
  }
  SECTION("replaced unseen") {
    rig.server->reply(410, write_json(refusal(410, "Gone")));
    rig.list({reborn});
    requests = 3;
  }
  SECTION("replaced before the wait") { uid = "earlier"; }
  rig.manual.run(wait_until_gone(rig.widgets, "a", 1min, uid));
  CHECK(rig.server->requests.size() == requests);
}

TEST_CASE("only a conflict is retried, and only so often", "[client][wait]") {
  ManualLoop manual;
  const TimePoint start = manual.loop().now();
  int calls = 0;
  Status status{.reason = "Conflict", .code = 409};
  const auto third_time_lucky = [&]() -> Task<int> {
    if (++calls < 3) throw ApiError(status, "update");
    co_return calls;
  };
  SECTION("until it passes") {
    CHECK(manual.run(retry_on_conflict(third_time_lucky)) == 3);
    CHECK(manual.loop().now() - start >= 30ms);
    CHECK(manual.loop().now() - start <= 60ms);
  }
  SECTION("until the attempts are used up") {
    CHECK_THROWS_AS(manual.run(retry_on_conflict(third_time_lucky, {.attempts = 2})), ApiError);
    CHECK(calls == 2);
  }
  SECTION("never for another 409") {
    status.reason = "AlreadyExists";
    CHECK_THROWS_AS(manual.run(retry_on_conflict(third_time_lucky)), ApiError);
    CHECK(calls == 1);
  }
  SECTION("never without an attempt") {
    CHECK_THROWS_AS(manual.run(retry_on_conflict(third_time_lucky, {.attempts = 0})),
                    InvalidArgument);
  }
}

std::string table_page(const std::string& cells, const std::string& token = "") {
  return R"({"kind":"Table","metadata":{"continue":")" + token +
         R"("},"columnDefinitions":[{"name":"Name"},{"name":"Size"}],"rows":[{"cells":)" + cells +
         R"(,"object":null}]})";
}

TEST_CASE("a table is whole after an expired token, with a cell in each column",
          "[client][table]") {
  Rig rig;
  rig.server->reply(200, table_page(R"(["stale",1])", "next"));
  rig.server->reply(410, write_json(refusal(410, "Expired")));
  rig.server->reply(200, table_page(R"(["a"])"));
  const Table table = rig.manual.run(TableClient(rig.widgets).list());
  REQUIRE(table.rows.size() == 1);
  CHECK(table.rows[0].cells == std::vector<Json>{Json("a"), Json()});
  CHECK_THROWS_WITH(table.column_index("Age"), mentions(R"(It has: "Name" "Size")"));
}

TEST_CASE("a reply that is no table, or never ends, is an error", "[client][table]") {
  Rig rig;
  const TableClient tables(rig.widgets);
  rig.list({widget_at("a", 1)});
  CHECK_THROWS_WITH(rig.manual.run(tables.list()), mentions("as a table"));
  rig.server->reply(200, table_page("[]", "same"));
  rig.server->reply(200, table_page("[]", "same"));
  CHECK_THROWS_WITH(rig.manual.run(tables.list()), mentions("the same page"));
  CHECK_THROWS_AS(tables.watch({.send_initial_events = true}), InvalidArgument);
}

}  // namespace
}  // namespace kubeloop::conveniences_test
