#include <algorithm>
#include <functional>
#include <kubeloop/api/coordination/v1.hpp>
#include <kubeloop/harness/explore.hpp>
#include <kubeloop/loop/manual_loop.hpp>
#include <map>
#include <memory>
#include <random>
#include <set>
#include <string>
#include <vector>

#include <boost/scope_exit.hpp>

#include "harness/exclusion_watch.hpp"
#include "support/catch.hpp"
#include "support/scripted_reconciler.hpp"
#include "support/seeds.hpp"
#include "support/tenants.hpp"

namespace kubeloop::test::harness_shards_test {
namespace {

using namespace std::chrono_literals;
using api::coordination::v1::Lease;
using fake::Fault;
using tenants::ConfigMap;
using tenants::Secret;

ManagerOptions sharded() { return {.name = "shop", .log = Logger(nullptr), .shard = true}; }
ManagerOptions elected() { return {.name = "shop", .leader_elect = true, .log = Logger(nullptr)}; }

std::string name_of(int number) { return "tenant-" + std::to_string(number); }

/// Tenants in a cluster, with the book of their children.
class Tenancy {
 public:
  Tenancy(fake::Cluster& cluster, int count) : cluster_(cluster) {
    cluster.server().on_change([book = book_](const fake::StoredChange& change) {
      if (change.resource.kind != "Secret") return;
      if (change.before == nullptr) book->created(change.key.name);
      if (change.after == nullptr) book->deleted(change.key.name);
    });
    cluster.add<tenants::Tending>();
    while (made_ < count) add();
  }

  void add() {
    book_->asks_for(name_of(made_), 0);
    cluster_.create(tenants::tenant(name_of(made_++)));
  }
  void raise(const std::string& name) {
    const int round = book_->rounds().at(name) + 1;
    book_->asks_for(name, round);
    cluster_.edit<ConfigMap>(name,
                             [&](ConfigMap& map) { map.data["round"] = std::to_string(round); });
  }
  void raise_all() {
    for (const auto& [name, round] : book_->rounds()) raise(name);
  }
  void remove(const std::string& name) {
    book_->removes(name);
    cluster_.remove<ConfigMap>(name);
  }

  /// What has gone wrong, or is not yet as it should be.
  [[nodiscard]] std::string faults() const {
    const bool are_gone = cluster_.list<ConfigMap>().size() == book_->rounds().size();
    return book_->objections() + book_->arrears() + (are_gone ? "" : "a finalizer is left\n");
  }
  [[nodiscard]] const tenants::ChildBook& book() const { return *book_; }

 private:
  fake::Cluster& cluster_;
  std::shared_ptr<tenants::ChildBook> book_ = std::make_shared<tenants::ChildBook>();
  int made_ = 0;
};

/// For each key, the replica that reconciled it last.
std::map<std::string, std::string> holders(const fake::Cluster& cluster) {
  std::map<std::string, std::string> found;
  for (const fake::RecordedReconcile& run : cluster.reconciles()) found[run.key.name] = run.replica;
  return found;
}

std::size_t replicas_at_work(const fake::Cluster& cluster) {
  std::set<std::string> names;
  for (const auto& [key, replica] : holders(cluster)) names.insert(replica);
  return names.size();
}

bool holds_any(const fake::Cluster& cluster, const fake::Replica& replica) {
  return std::ranges::any_of(holders(cluster),
                             [&](const auto& held) { return held.second == replica.name(); });
}

TEST_CASE("sharded replicas share the work, and settle waits for a newcomer's share", "[shard]") {
  fake::Cluster cluster({.manager = sharded(), .replicas = 3, .keep_timeline = true});
  const Tenancy tenancy(cluster, 20);
  cluster.settle();
  CHECK(replicas_at_work(cluster) == 3);
  cluster.advance(1min);
  cluster.clear_records();

  const fake::Replica& leader = cluster.leader();
  const fake::Replica& added = cluster.add_replica();
  cluster.settle();
  CHECK(holds_any(cluster, added));
  CHECK(replicas_at_work(cluster) == 1);
  CHECK(&cluster.leader() == &leader);
  CHECK(cluster.writes().empty());
  CHECK(tenancy.faults() == "");
  CHECK_THAT(cluster.timeline(),
             mentions("writes the table of buckets") && mentions("operator-4 64"));
}

TEST_CASE("keys move within 2 s of a stop, and otherwise within the lease duration and 5 s",
          "[shard]") {
  const auto end = GENERATE(&fake::Replica::stop, &fake::Replica::kill, &fake::Replica::pause,
                            &fake::Replica::cut_off);
  fake::Cluster cluster({.manager = sharded(), .replicas = 3});
  Tenancy tenancy(cluster, 12);
  cluster.settle();
  fake::Replica& replica = cluster.replica(GENERATE(0U, 2U));
  REQUIRE(holds_any(cluster, replica));
  tenancy.raise_all();
  cluster.advance(20ms);

  (replica.*end)();
  cluster.advance(end == &fake::Replica::stop ? 2s : 20s);
  CHECK_FALSE(holds_any(cluster, replica));
  CHECK(tenancy.faults() == "");

  tenancy.raise_all();
  cluster.settle();
  replica.resume();
  replica.reconnect();
  cluster.settle();
  CHECK(tenancy.faults() == "");
  CHECK(replica.is_working() == (end == &fake::Replica::pause || end == &fake::Replica::cut_off));
}

TEST_CASE("a successor whose caches lag makes no second child and prunes no wanted one",
          "[shard]") {
  fake::Cluster cluster({.manager = sharded(), .replicas = 2});
  Tenancy tenancy(cluster, 0);
  cluster.settle();
  cluster.replica(1).pause();
  for (int count = 0; count < 8; ++count) tenancy.add();
  cluster.advance(1s);
  tenancy.raise_all();
  cluster.advance(1s);
  REQUIRE(holds_any(cluster, cluster.replica(0)));
  cluster.replica(0).stop();
  cluster.advance(1s);

  // It gets the buckets at once, and its watch has yet to tell of all that.
  cluster.fail({.resource = "secrets"}, Fault::lag, 3);
  cluster.replica(1).resume();
  cluster.settle();
  CHECK(tenancy.faults() == "");
}

TEST_CASE("a deletion that a replica dies in the middle of is finished by another", "[shard]") {
  fake::Cluster cluster({.manager = sharded(), .replicas = 2});
  Tenancy tenancy(cluster, 8);
  cluster.settle();
  for (int number = 0; number < 8; ++number) tenancy.remove(name_of(number));
  cluster.advance(20ms);
  cluster.replica(0).kill();
  cluster.advance(10s);
  CHECK_FALSE(cluster.list<ConfigMap>().empty());
  cluster.settle();
  CHECK(tenancy.faults() == "");
}

TEST_CASE("no replica takes a child that another's object controls, wherever the keys move",
          "[shard]") {
  fake::Cluster cluster({.manager = sharded(), .replicas = 3});
  add_script(cluster,
             {.setup =
                  [](WidgetSetup& setup) {
                    setup.shard_by_key();
                    setup.owns<Secret>();
                  },
              .reconcile = [](const Widget& object, WidgetContext& context) -> Task<Result> {
                const Secret child{.metadata = {.name = "contested"},
                                   .string_data = {{"by", object.metadata.name}}};
                co_await context.apply_owned(child);
                co_await context.prune<Secret>();
                co_return Result::done();
              }});
  cluster.create(widget("first"));
  cluster.settle();
  const auto made = cluster.get<Secret>("contested");
  cluster.always("the child stays as it is",
                 [&] { return cluster.get<Secret>("contested") == made; });
  for (int number = 0; number < 8; ++number) cluster.create(widget(name_of(number)));
  for (const std::size_t index : {0U, 1U}) {
    cluster.advance(1s);
    cluster.replica(index).stop();
  }
  cluster.advance(1s);

  std::set<std::string> refusing;
  for (const fake::RecordedReconcile& run : cluster.reconciles()) {
    CHECK(run.error.has_value() == (run.key.name != "first"));
    if (run.error) refusing.insert(run.replica);
  }
  CHECK(refusing.size() == 3);
}

TEST_CASE("an object's task moves with its key, and never runs twice", "[shard]") {
  std::map<std::string, int> running;
  std::map<std::string, std::int64_t> epochs;
  bool are_in_order = true;
  const auto watch = [&](ObjectTaskContext<Widget>& task) -> Task<> {
    const std::string name = task.key().name;
    are_in_order = ++running[name] == 1 &&
                   std::exchange(epochs[name], task.epoch()) < task.epoch() && are_in_order;
    BOOST_SCOPE_EXIT_ALL(&) { --running[name]; };
    // Its key must wait for this.
    co_await with_cleanup(sleep_for(forever), sleep_for(1s));
  };
  fake::Cluster cluster({.manager = sharded(), .replicas = 2});
  add_script(cluster, {.setup = [&](WidgetSetup& setup) {
               setup.shard_by_key();
               setup.task("watch", watch);
             }});
  for (int number = 0; number < 12; ++number) cluster.create(widget(name_of(number)));
  const std::vector<std::function<void()>> changes{[] {},
                                                   [&] { cluster.add_replica(); },
                                                   [&] { cluster.replica(0).stop(); },
                                                   [&] { cluster.replica(1).cut_off(); },
                                                   [&] { cluster.replica(1).reconnect(); },
                                                   [&] { cluster.replica(2).kill(); }};
  for (const auto& change : changes) {
    const decltype(epochs) before(epochs.begin(), epochs.end());
    change();
    cluster.settle();
    CHECK(epochs != before);
    CHECK(std::ranges::count(running, 1, &decltype(running)::value_type::second) == 12);
    CHECK(are_in_order);
  }
}

TEST_CASE("a rolling update moves each key once", "[shard]") {
  fake::Cluster cluster({.manager = sharded(), .replicas = 3});
  Tenancy tenancy(cluster, 15);
  cluster.settle();
  cluster.advance(1min);
  cluster.clear_records();
  const bool surges = GENERATE(true, false);
  tenancy.raise_all();
  cluster.advance(1s);
  for (std::size_t old = 0; old < 3; ++old) {
    cluster.add_replica();
    cluster.advance(surges ? 10s : 100ms);
    cluster.replica(old).stop();
    cluster.advance(2s);
  }
  cluster.settle();

  std::map<std::string, std::set<std::int64_t>> epochs;
  for (const fake::RecordedReconcile& run : cluster.reconciles())
    epochs[run.key.name].insert(run.epoch);
  CHECK(epochs.size() == 15);
  for (const auto& [key, its_epochs] : epochs) CHECK(its_epochs.size() == 2);
  CHECK(tenancy.faults() == "");
}

TEST_CASE("from one leader to shards and back, only one sort works at a time", "[shard]") {
  const auto end = GENERATE(&fake::Replica::stop, &fake::Replica::kill);
  fake::Cluster cluster({.manager = elected(), .replicas = 2});
  Tenancy tenancy(cluster, 8);
  cluster.settle();
  std::vector<std::size_t> at_work;
  for (std::size_t old = 0; old < 4; ++old) {
    cluster.add_replica(old < 2 ? sharded() : elected());
    cluster.settle();
    (cluster.replica(old).*end)();
    cluster.settle();
    cluster.clear_records();
    tenancy.raise_all();
    cluster.settle();
    at_work.push_back(replicas_at_work(cluster));
    if (old % 2 == 0) CHECK(cluster.reconciles().back().replica == cluster.replica(old + 1).name());
  }
  CHECK(at_work == std::vector<std::size_t>{1, 2, 1, 1});
  CHECK(tenancy.faults() == "");
}

TEST_CASE("a key that runs in two replicas fails the test", "[shard]") {
  fake::Cluster cluster({.manager = sharded()});
  ManagerOptions apart = GENERATE(sharded(), elected());
  apart.election.name = "another";
  cluster.add_replica(apart);
  const Tenancy tenancy(cluster, 1);
  CHECK_THROWS_WITH(cluster.settle(), mentions("tending default/tenant-0 runs in two replicas"));
}

TEST_CASE("only a pause excuses an overlap, and nothing excuses a write after it", "[shard]") {
  using fake::harness::Activity;
  fake::harness::Fortune fortune;
  fake::harness::Lanes lanes(fortune);
  const ManualLoop manual;
  fake::harness::Lane& old = lanes.add(manual.loop(), "old");
  fake::harness::Lane& next = lanes.add(manual.loop(), "next");
  old.standing().shards = GENERATE(true, false);
  fake::harness::ExclusionWatch watch;
  Activity first{.controller = "c", .key = {"n", "a"}};
  Activity second = first;
  Activity third = first;
  std::shared_ptr<void> running = watch.begin(old, first, 1);

  SECTION("an overlap") {
    const auto other = watch.begin(next, second, 2);
    CHECK(watch.take_violation() ==
          "c n/a runs in two replicas: next begins it before old has ended it");
  }
  SECTION("after a pause") {
    ++old.standing().pauses;
    const auto other = watch.begin(next, second, 2);
    CHECK_FALSE(watch.take_violation());
    CHECK(first.is_overtaken);
    first.has_written_since = true;
    running.reset();
    CHECK_THAT(watch.take_violation().value_or(""), mentions("old writes for it"));
    running = watch.begin(old, third, 1);
    CHECK(watch.take_violation().has_value() == old.standing().shards);
    CHECK(third.is_overtaken);
  }
}

/// Does one thing at random to a replica or a Lease. `living` are the indices of the replicas.
void disturb(fake::Cluster& cluster, std::vector<std::size_t>& living, std::mt19937& dice) {
  const auto chosen = living.begin() + static_cast<int>(dice() % living.size());
  fake::Replica& replica = cluster.replica(*chosen);
  const auto act = dice() % 10;
  if (act < 2) {
    replica.resume();
    replica.reconnect();
    act == 0 ? replica.kill() : replica.stop();
    *chosen = std::ranges::max(living) + 1;
    cluster.add_replica();
  } else if (act == 2) {
    replica.pause();
  } else if (act == 3) {
    replica.cut_off();
  } else if (const auto leases = cluster.list<Lease>(); act == 4 && !leases.empty()) {
    cluster.remove<Lease>(leases[dice() % leases.size()].metadata.name);
  } else {
    replica.resume();
    replica.reconnect();
  }
}

TEST_CASE("under random pauses, cuts, ends and lost Leases, no child is made twice or lost",
          "[shard]") {
  for (int seed = 1; seed <= seed_count(2); ++seed) {
    INFO("seed " << seed);
    std::mt19937 dice(static_cast<unsigned>(seed));
    fake::Cluster cluster({.seed = dice(), .manager = sharded(), .replicas = 4});
    Tenancy tenancy(cluster, 8);
    std::vector<std::size_t> living{0, 1, 2, 3};
    for (int step = 0; step < 25; ++step) {
      const auto& rounds = tenancy.book().rounds();
      tenancy.remove(std::string(std::next(rounds.begin(), static_cast<int>(dice() % 8))->first));
      tenancy.add();
      for (const auto& [name, round] : rounds) {
        if (dice() % 3 == 0) tenancy.raise(name);
      }
      cluster.advance(1ms * (dice() % 120));
      disturb(cluster, living, dice);
      cluster.advance(1ms * (dice() % 12'000));
    }
    for (const std::size_t index : living) {
      cluster.replica(index).resume();
      cluster.replica(index).reconnect();
    }
    cluster.settle();
    CHECK(tenancy.faults() == "");
  }
}

/// `keeps_book` is for faults that let no write land after its replica's turn.
void tend_through_changes(fake::Cluster& cluster, bool keeps_book) {
  Tenancy tenancy(cluster, 3);
  cluster.run_a_while();
  tenancy.raise_all();
  cluster.settle();
  tenancy.remove(name_of(0));
  tenancy.raise_all();
  cluster.settle();
  cluster.expect("each tenant has three children", cluster.list<Secret>().size() == 6);
  if (keeps_book) cluster.expect(tenancy.faults(), tenancy.faults().empty());
}

TEST_CASE("explore cuts off, replaces, adds, kills and pauses replicas", "[shard]") {
  const bool pauses = GENERATE(false, true);
  fake::ExploreOptions options{.seeds = asked_seeds().value_or(pauses ? 4 : 12),
                               .faults = {Fault::cut_off_replica, Fault::replaced_replica,
                                          Fault::added_replica, Fault::crash_after},
                               .cluster = {.manager = sharded(), .replicas = 3}};
  if (pauses) options.faults = {Fault::paused_leader};
  const fake::ExploreSummary summary = fake::explore(
      [pauses](fake::Cluster& cluster) { tend_through_changes(cluster, !pauses); }, options);
  CHECK(summary.kinds.size() == options.faults.size());
  for (const fake::Coverage& kind : summary.kinds) CHECK(kind.faults > 0);
}

TEST_CASE("replicas converge under faults of every kind", "[shard]") {
  const ManagerOptions manager = GENERATE(sharded(), elected());
  const fake::ExploreSummary summary =
      fake::explore([](fake::Cluster& cluster) { tend_through_changes(cluster, false); },
                    {.seeds = seed_count(10), .cluster = {.manager = manager, .replicas = 3}});
  CHECK(summary.faults > 0);
}

}  // namespace
}  // namespace kubeloop::test::harness_shards_test
