#include <deque>
#include <kubeloop/api/coordination/v1.hpp>
#include <kubeloop/api/core/v1.hpp>
#include <kubeloop/fake/api_server.hpp>
#include <kubeloop/leader/leader_elector.hpp>
#include <kubeloop/loop/manual_loop.hpp>
#include <kubeloop/loop/timeout.hpp>

#include "support/catch.hpp"
#include "support/recorded_log.hpp"
#include "support/scripted_server.hpp"
#include "support/unreliable_link.hpp"

namespace kubeloop::leader_elector_test {
namespace {

using namespace std::chrono_literals;
using api::coordination::v1::Lease;
using api::core::v1::ConfigMap;

HttpResponse forbidden() { return {.status = 403, .body = make_body("forbidden")}; }

/// A candidate whose work lasts until it is cancelled, and then takes `wind_down` to end.
struct Replica {
  Replica(const Loop& loop, const std::shared_ptr<RoundTripper>& server,
          LeaderElectionOptions options)
      : link(std::make_shared<test::UnreliableLink>(server)),
        elector(Client(loop, link, {.log = log.logger()}), std::move(options)) {}

  Task<> work() {
    working = true;
    ++terms;
    co_await with_cleanup(sleep_for(forever), end_work(), forever);
  }
  Task<> end_work() {
    if (wind_down > 0s) co_await sleep_for(wind_down);
    working = false;
  }
  Task<> lead_once() {
    try {
      co_await elector.lead(work());
    } catch (const NotLeader& error) {
      loss = error.what();
    }
  }

  test::RecordedLog log;
  std::shared_ptr<test::UnreliableLink> link;
  LeaderElector elector;
  TaskHandle task;
  Duration wind_down{};
  bool working = false;
  int terms = 0;
  std::string loss;
};

struct Election {
  explicit Election(std::uint64_t seed = 1) : manual({.seed = seed}) {}
  Election(const Election&) = delete;
  Election& operator=(const Election&) = delete;
  ~Election() { manual.stop(); }

  Replica& add(const std::string& identity, LeaderElectionOptions options = {}) {
    options.name = "lock";
    options.identity = identity;
    return replicas.emplace_back(manual.loop(), server, std::move(options));
  }
  Replica& start(Replica& replica) {
    replica.task = manual.spawn(replica.lead_once());
    manual.run_until_idle();
    return replica;
  }
  Replica& start(const std::string& identity) { return start(add(identity)); }
  void stop(const Replica& replica) {
    replica.task.cancel();
    manual.run_until_idle();
  }

  Lease lease() { return manual.run(leases.get("lock")); }
  void edit_spec(const Json& spec) {
    manual.run(leases.patch("lock", Patch::merge(JsonObject{{"spec", spec}})));
    manual.run_until_idle();
  }
  [[nodiscard]] TimePoint now() const { return manual.loop().now(); }

  ManualLoop manual;
  std::shared_ptr<fake::ApiServer> server = std::make_shared<fake::ApiServer>(manual.loop());
  ResourceClient<Lease> leases = Client(manual.loop(), server).resource<Lease>("default");
  std::deque<Replica> replicas;
};

void deny_watches(Replica& replica) {
  replica.link->intercept = [](const HttpRequest& request) -> std::optional<HttpResponse> {
    if (request.target.find("watch=") == std::string::npos) return std::nullopt;
    return forbidden();
  };
}

TEST_CASE("the first candidate leads at once, and for as long as it renews", "[leader]") {
  Election election;
  const Replica& first = election.start("a");
  const Replica& second = election.start("b");
  CHECK(first.working);
  CHECK(first.elector.valid_until() == election.now() + 10s);

  election.manual.advance(2min);

  CHECK(first.elector.is_leader());
  CHECK(first.link->count(HttpMethod::put) == 60);
  CHECK(second.terms == 0);
  CHECK(second.elector.valid_until() == TimePoint::min());
  CHECK(second.link->count(HttpMethod::put) == 0);
  CHECK(election.lease().spec.lease_transitions == 0);
  CHECK(first.log.text(LogLevel::warning) + second.log.text(LogLevel::warning) == "");
}

TEST_CASE("a clean hand-over takes no time, and elects one of the standbys", "[leader]") {
  Election election;
  const Replica& first = election.start("a");
  const Replica& second = election.start("b");
  const Replica& third = election.start("c");
  election.manual.advance(5s);

  election.stop(first);

  CHECK(first.task.done());
  CHECK_FALSE(first.elector.is_leader());
  CHECK(second.terms + third.terms == 1);
  CHECK(election.lease().spec.lease_transitions == 1);
}

TEST_CASE("the Lease is renewed until cancelled work has ended", "[leader]") {
  Election election;
  Replica& first = election.start("a");
  const Replica& second = election.start("b");
  first.wind_down = 1min;

  election.stop(first);
  election.manual.advance(1min - 1ns);
  CHECK(first.elector.is_leader());
  CHECK_FALSE(second.working);
  election.manual.advance(1ns);
  CHECK(second.working);
}

Task<> fail_work() {
  co_await yield();
  throw Error("the work failed");
}

TEST_CASE("work that returns or fails gives the Lease up, unless that is turned off", "[leader]") {
  Election election;
  Replica& replica = election.add("a");
  election.manual.run(replica.elector.lead(sleep_for(1min)));
  CHECK(election.lease().spec.holder_identity == "");
  CHECK_THROWS_WITH(election.manual.run(replica.elector.lead(fail_work())), "the work failed");
  CHECK(election.lease().spec.holder_identity == "");

  election.manual.run(election.add("b", {.release = false}).elector.lead(yield()));
  CHECK(election.lease().spec.holder_identity == "b");
}

TEST_CASE("a cut-off leader stops at its deadline and is replaced when the lease ends",
          "[leader]") {
  Election election;
  const Replica& first = election.start("a");
  const Replica& second = election.start("b");
  election.manual.advance(4s);
  first.link->cut = true;

  election.manual.advance(10s - 1ns);
  CHECK(first.working);
  election.manual.advance(1ns);
  CHECK_FALSE(first.working);
  CHECK_THAT(first.loss,
             mentions("lost the Lease \"default/lock\": it was not renewed within 10s"));
  CHECK_THAT(first.loss, mentions("the link is cut"));

  election.manual.advance(5s - 1ns);
  CHECK_FALSE(second.working);
  election.manual.advance(1ns);
  CHECK(second.working);
}

TEST_CASE("a standby that may not watch takes at most a retry period longer", "[leader]") {
  Election election(GENERATE(range<std::uint64_t>(1, 6)));
  const Replica& first = election.start("a");
  Replica& second = election.add("b");
  deny_watches(second);
  election.start(second);
  election.manual.advance(20s);
  first.link->cut = true;

  election.manual.advance(15s - 1ns);
  CHECK_FALSE(second.working);
  election.manual.advance(2s);
  CHECK(second.working);
  CHECK_THAT(second.log.text(LogLevel::warning), mentions("needs get, watch, create and update"));
  CHECK(std::ranges::count(second.log.text(LogLevel::warning), '\n') == 1);
}

TEST_CASE("a candidate whose namespace is being deleted is not told to get permissions",
          "[leader]") {
  using api::core::v1::Namespace;
  Election election;
  const auto namespaces = Client(election.manual.loop(), election.server).resource<Namespace>();
  election.manual.run(namespaces.create(
      Namespace{.metadata = {.name = "going", .finalizers = {"example.com/wait"}}}));
  election.manual.run(namespaces.remove("going"));

  const Replica& replica = election.start(election.add("a", {.namespace_ = "going"}));

  CHECK_FALSE(replica.working);
  CHECK_THAT(replica.log.text(LogLevel::warning), mentions("a namespace that outlives the work"));
  CHECK_THAT(replica.log.text(LogLevel::warning), !mentions("needs get"));
}

TEST_CASE("a short outage, a lost reply or a closed watch costs nothing", "[leader]") {
  Election election;
  Replica& first = election.add("a");
  first.link->replies_to_lose = 1;
  election.start(first);
  const Replica& second = election.start("b");
  election.manual.advance(2s);
  REQUIRE(first.working);

  first.link->cut = true;
  election.server->close_watches();
  election.manual.advance(6s);
  first.link->cut = false;
  first.link->replies_to_lose = 1;
  election.manual.advance(1min);
  CHECK(first.working);

  election.stop(first);
  CHECK(second.working);
}

TEST_CASE("slow replies shorten the term", "[leader]") {
  Election election;
  Replica& replica = election.add("a");
  replica.link->reply_delay = 3s;
  election.start(replica);
  election.manual.advance(6s);
  CHECK(replica.elector.valid_until() == election.now() + 7s);
}

TEST_CASE("a leader whose Lease is taken stops at once, and leaves it alone", "[leader]") {
  Election election;
  const Replica& first = election.start("a");
  election.edit_spec({{"holderIdentity", "usurper"}});
  CHECK_FALSE(first.elector.is_leader());
  CHECK_THAT(first.loss, mentions("\"usurper\" holds it now"));
  CHECK(election.lease().spec.holder_identity == "usurper");
}

TEST_CASE("a release never clears a successor's lease", "[leader]") {
  Election election;
  Replica& first = election.add("a");
  deny_watches(first);
  election.start(first);
  const auto usurp = [&election] {
    HttpRequest patch{.method = HttpMethod::patch,
                      .target = "/apis/coordination.k8s.io/v1/namespaces/default/leases/lock",
                      .body = R"({"spec":{"holderIdentity":"successor"}})"};
    patch.headers.add("Content-Type", "application/merge-patch+json");
    REQUIRE(election.server->handle(patch).status == 200);
  };
  const HttpMethod just_before = GENERATE(HttpMethod::get, HttpMethod::put);
  first.link->intercept = [&](const HttpRequest& request) {
    if (request.method == just_before) usurp();
    return std::nullopt;
  };

  election.stop(first);

  CHECK(first.task.done());
  CHECK(election.lease().spec.holder_identity == "successor");
}

TEST_CASE("a candidate that is cancelled while its bid is under way releases it", "[leader]") {
  Election election;
  Replica& replica = election.add("a");
  replica.link->reply_delay = 1s;
  election.start(replica);
  election.manual.advance(1500ms);
  REQUIRE(election.lease().spec.holder_identity == "a");

  election.stop(replica);
  election.manual.advance(2s);

  CHECK(replica.terms == 0);
  CHECK(election.lease().spec.holder_identity == "");
}

TEST_CASE("a deleted Lease is made again by its holder", "[leader]") {
  Election election;
  const Replica& first = election.start("a");
  const Replica& second = election.start("b");
  election.manual.run(election.leases.remove("lock"));
  election.manual.advance(1min);
  CHECK(first.working);
  CHECK(second.terms == 0);
  CHECK(election.lease().spec.holder_identity == "a");
}

TEST_CASE("two candidates with one identity do not both lead", "[leader]") {
  Election election;
  const Replica& first = election.start("twin");
  const Replica& second = election.start("twin");
  election.manual.advance(1min);
  CHECK(first.terms + second.terms == 1);
}

TEST_CASE("what others wrote in the Lease is kept", "[leader]") {
  Election election;
  election.manual.run(
      election.leases.create({.metadata = {.name = "lock", .labels = {{"team", "web"}}}}));
  const Replica& replica = election.start("a");
  election.manual.run(election.leases.patch(
      "lock", Patch::merge(parse_json(R"({"metadata":{"annotations":{"a":"b"}}})"))));
  election.manual.advance(1min);
  REQUIRE(replica.working);
  election.stop(replica);

  const Lease lease = election.lease();
  CHECK(lease.metadata.labels.at("team") == "web");
  CHECK(lease.metadata.annotations.at("a") == "b");
}

TEST_CASE("fields of a newer server's Lease are written back", "[leader]") {
  ManualLoop manual;
  const auto server = std::make_shared<test::ScriptedServer>();
  const auto link = std::make_shared<test::UnreliableLink>(server);
  link->intercept = [](const HttpRequest& request) -> std::optional<HttpResponse> {
    if (request.target.find("watch=") != std::string::npos) return forbidden();
    return std::nullopt;
  };
  server->reply(200, R"({"apiVersion":"coordination.k8s.io/v1","kind":"Lease","metadata":
      {"name":"lock","resourceVersion":"1"},"spec":{"preferredHolder":"b","novelty":7}})");
  LeaderElector elector(Client(manual.loop(), link, {.log = Logger(nullptr)}), {.name = "lock"});
  manual.spawn(elector.lead(yield()));
  manual.run_until_idle();

  REQUIRE(server->requests.size() == 2);
  CHECK_THAT(server->requests[1].body, mentions(R"("novelty":7)"));
  CHECK_THAT(server->requests[1].body, mentions(R"("preferredHolder":"b")"));
  CHECK_THAT(server->requests[1].body, mentions(R"("renewTime":"2025-01-01T00:00:00.000000Z")"));
}

TEST_CASE("run stands again after a loss, and each new holder is announced", "[leader]") {
  Election election;
  std::vector<std::string> holders;
  Replica& first = election.add(
      "a", {.on_new_leader = [&](std::string_view holder) { holders.emplace_back(holder); }});
  first.task = election.manual.spawn(first.elector.run([&first] { return first.work(); }));
  election.manual.run_until_idle();
  const Replica& second = election.start("b");
  first.link->cut = true;
  election.manual.advance(20s);
  first.link->cut = false;
  election.manual.advance(20s);
  REQUIRE(second.working);

  election.stop(second);

  CHECK(first.terms == 2);
  CHECK(holders == std::vector<std::string>{"a", "b", "", "a"});
  election.manual.stop();
}

TEST_CASE("an elector stands once at a time, under an identity of its own", "[leader]") {
  Election election;
  Replica& first = election.start("");
  CHECK_THROWS_AS(election.manual.run(first.elector.lead(yield())), InvalidArgument);
  CHECK(first.working);
  CHECK(election.lease().spec.holder_identity == first.elector.identity());
  CHECK(first.elector.identity() != election.add("").elector.identity());
}

TEST_CASE("the fence lets reads through always, and writes only for the leader", "[leader]") {
  Election election;
  Replica& replica = election.add("a");
  const Client client(election.manual.loop(), election.server,
                      {.middleware = {replica.elector.write_fence()}});
  const auto maps = client.resource<ConfigMap>("default");
  const auto write = [&] {
    election.manual.run(maps.create({.metadata = {.generate_name = "m"}}));
  };

  CHECK_THROWS_AS(write(), NotLeader);
  CHECK_THROWS_AS(
      election.manual.run(client.open(RestRequest(HttpMethod::get, "/exec").web_socket({"v5"}))),
      NotLeader);
  election.start(replica);
  replica.link->cut = true;
  replica.wind_down = 1min;
  election.manual.advance(10s - 1ns);
  write();
  election.manual.advance(1ns);
  CHECK_THROWS_WITH(write(), mentions("does not hold the Lease \"default/lock\""));
  CHECK(election.manual.run(maps.list()).items.size() == 1);
  election.manual.advance(1min);
}

TEST_CASE("the fence stops a retry, and a write that waited for a connection", "[leader]") {
  Election election;
  const Replica& replica = election.start("a");
  replica.link->cut = true;
  const auto server = std::make_shared<test::ScriptedServer>();
  server->reply({.status = 429, .headers = {{"Retry-After", "11"}}});
  const Client client(election.manual.loop(), server,
                      {.middleware = {replica.elector.write_fence()}});

  CHECK_THROWS_AS(election.manual.run(client.resource<ConfigMap>("default").remove("m")),
                  NotLeader);

  REQUIRE(server->requests.size() == 1);
  CHECK_THROWS_AS(server->requests[0].before_send(), NotLeader);
}

TEST_CASE("under random faults two replicas never lead at once", "[leader]") {
  Election election(GENERATE(range<std::uint64_t>(1, 6)));
  for (const char* identity : {"a", "b", "c"}) {
    Replica& replica = election.add(identity);
    election.manual.spawn(replica.elector.run([&replica] { return replica.work(); }));
  }
  const auto leaders = [&] {
    return std::ranges::count_if(election.replicas, [](const Replica& replica) {
      return replica.working || replica.elector.is_leader();
    });
  };
  const Loop& loop = election.manual.loop();
  std::ptrdiff_t most = 0;
  for (int round = 0; round < 15; ++round) {
    for (const Replica& replica : election.replicas) {
      replica.link->cut = loop.random() % 3 == 0;
      replica.link->replies_to_lose = static_cast<int>(loop.random() % 3);
      replica.link->reply_delay = loop.random() % 2 == 0 ? 0s : loop.jitter(100ms, 60);
    }
    const TimePoint end = loop.after(loop.jitter(5s, 4));
    while (election.manual.run_one() || election.manual.fire_next_alarm(end)) {
      most = std::max(most, leaders());
    }
  }
  CHECK(most == 1);

  for (const Replica& replica : election.replicas) {
    *replica.link = test::UnreliableLink(election.server);
  }
  election.manual.advance(40s);
  CHECK(leaders() == 1);
}

}  // namespace
}  // namespace kubeloop::leader_elector_test
