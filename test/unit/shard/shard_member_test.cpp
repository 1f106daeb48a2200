// Members with no work of their own, on the fake server.
#include "shard/shard_member.hpp"

#include <algorithm>
#include <deque>
#include <kubeloop/fake/api_server.hpp>
#include <kubeloop/loop/manual_loop.hpp>
#include <random>
#include <utility>

#include "support/catch.hpp"
#include "support/recorded_log.hpp"
#include "support/seeds.hpp"
#include "support/unreliable_link.hpp"

namespace kubeloop::shard_member_test {
namespace {

using namespace detail;
using namespace std::chrono_literals;
using api::coordination::v1::Lease;
using Sizes = std::vector<std::size_t>;

struct Peer {
  std::shared_ptr<test::UnreliableLink> link;
  std::unique_ptr<ShardMember> member{};
  std::unique_ptr<LeaderElector> elector{};
  Allotment allotment{};
  TaskHandle task{};
  std::string failure{};
};

/// Fails if two peers are ever entitled to one bucket, or if an epoch does not rise.
struct Peers {
  explicit Peers(std::uint64_t seed = 1) : manual({.seed = seed}) {}
  Peers(const Peers&) = delete;
  Peers& operator=(const Peers&) = delete;
  ~Peers() {
    manual.stop();
    CHECK(violation == "");
  }

  Peer& add(const std::string& settings = "shards") {
    Peer& peer = add_peer();
    peer.member = std::make_unique<ShardMember>(
        client_of(peer), options(), settings, [this, &peer](const Allotment& allotment) {
          hold(peer, allotment);
          if (allotment.leaving.none()) return;
          manual.loop().post([&peer] {
            const BucketSet leaving = peer.allotment.leaving;
            for (std::size_t bucket = 0; bucket < all_buckets; ++bucket) {
              if (leaving[bucket]) peer.allotment.epochs.at(bucket) = 0;
            }
            peer.member->let_go(leaving);
          });
        });
    return start(peer, peer.member->run());
  }
  void add(int count) {
    for (int added = 0; added < count; ++added) add();
    manual.advance(30s);
  }
  Peer& add_single_leader() {
    Peer& peer = add_peer();
    peer.elector = std::make_unique<LeaderElector>(client_of(peer), options());
    return start(peer, peer.elector->lead(hold_all(peer)));
  }

  void kill(Peer& peer) {
    peer.link->cut = true;
    peer.task.cancel();
    manual.run_until_idle();
  }
  void stop(Peer& peer) {
    peer.member ? peer.member->leave() : peer.task.cancel();
    manual.advance(200ms);
  }

  [[nodiscard]] BucketSet held_by(const Peer& peer) const {
    const bool is_entitled =
        peer.member ? peer.member->tenure()->holds(manual.loop()) : peer.elector->is_leader();
    return is_entitled ? peer.allotment.held() : BucketSet();
  }
  /// Of those that hold any, the largest first.
  [[nodiscard]] Sizes sizes() const {
    Sizes counts;
    for (const Peer& peer : all) {
      const std::size_t count = held_by(peer).reset(extra_bucket).count();
      if (count > 0) counts.push_back(count);
    }
    std::ranges::sort(counts, std::greater());
    return counts;
  }
  [[nodiscard]] bool is_all_held() const {
    BucketSet held;
    for (const Peer& peer : all) held |= held_by(peer);
    return held.all();
  }
  Duration time_until_all_held() {
    const TimePoint start = manual.loop().now();
    while (!is_all_held() && manual.loop().now() < start + 1min) manual.advance(100ms);
    return manual.loop().now() - start;
  }

  void remove(const std::string& name) { manual.run(leases.remove(name)); }
  void damage_table() {
    const Patch patch =
        Patch::merge(parse_json(R"({"metadata":{"annotations":{"kubeloop/shards":"x"}}})"));
    if (manual.run(leases.find("web-shards"))) manual.run(leases.patch("web-shards", patch));
  }

  ManualLoop manual;
  test::RecordedLog log;
  std::shared_ptr<fake::ApiServer> server = std::make_shared<fake::ApiServer>(manual.loop());
  ResourceClient<Lease> leases = Client(manual.loop(), server).resource<Lease>("default");
  std::deque<Peer> all;
  std::size_t moves = 0;
  std::string violation;

 private:
  Peer& add_peer() {
    return all.emplace_back(Peer{std::make_shared<test::UnreliableLink>(server)});
  }
  [[nodiscard]] Client client_of(const Peer& peer) const {
    return {manual.loop(), peer.link, {.qps = 0, .log = log.logger()}};
  }
  [[nodiscard]] LeaderElectionOptions options() const {
    return {
        .name = "web", .namespace_ = "default", .identity = "web-" + std::to_string(all.size())};
  }
  Peer& start(Peer& peer, Task<> task) {
    peer.task = manual.spawn(run(peer, std::move(task)));
    manual.advance(200ms);
    return peer;
  }
  static Task<> run(Peer& peer, Task<> task) {
    try {
      co_await std::move(task);
    } catch (const NotLeader& loss) {
      peer.failure = loss.what();
    }
  }
  Task<> hold_all(Peer& peer) {
    Allotment whole;
    whole.epochs.fill(peer.elector->epoch());
    hold(peer, whole);
    co_await sleep_for(forever);
  }
  void hold(Peer& peer, const Allotment& allotment) {
    for (std::size_t bucket = 0; bucket < all_buckets; ++bucket) {
      const Epoch epoch = allotment.epochs.at(bucket);
      if (epoch == 0 || epoch == peer.allotment.epochs.at(bucket)) continue;
      ++moves;
      if (std::exchange(epochs_.at(bucket), epoch) >= epoch) violation = "an epoch did not rise";
    }
    peer.allotment = allotment;
    for (const Peer& other : all) {
      if (&other != &peer && (held_by(other) & held_by(peer)).any()) {
        violation = "two hold one bucket";
      }
    }
  }

  std::array<Epoch, all_buckets> epochs_{};
};

TEST_CASE("replicas that start together share the buckets at once", "[shard]") {
  Peers peers;
  CHECK(peers.held_by(peers.add()).all());
  for (int count = 0; count < 3; ++count) peers.add();
  CHECK(peers.sizes() == Sizes{64, 64, 64, 64});
  CHECK(peers.log.text(LogLevel::warning) == "");

  const std::string version =
      peers.manual.run(peers.leases.get("web-shards")).metadata.resource_version;
  peers.manual.advance(1min);
  CHECK(peers.manual.run(peers.leases.get("web-shards")).metadata.resource_version == version);
}

TEST_CASE("a later replica waits for a vacant place, and then takes a share of its own",
          "[shard]") {
  Peers peers;
  peers.add(3);
  const Peer& late = peers.add();
  peers.manual.advance(18s);
  CHECK(peers.held_by(late).none());
  CHECK_FALSE(late.member->is_settled());
  peers.manual.advance(2s);
  CHECK(peers.sizes() == Sizes{64, 64, 64, 64});
  CHECK(late.member->is_settled());
}

TEST_CASE("replicas that are replaced one by one hand each bucket over once", "[shard]") {
  Peers peers;
  peers.add(4);
  peers.moves = 0;
  for (std::size_t index = 0; index < 4; ++index) {
    peers.add();
    peers.manual.advance(7s);
    peers.stop(peers.all[index]);
    CHECK(peers.all[index].task.done());
    CHECK(peers.is_all_held());
  }
  peers.manual.advance(30s);
  CHECK(peers.moves == all_buckets);
  CHECK(peers.manual.run(peers.leases.list()).items.size() == 6);
}

TEST_CASE("the buckets of replicas that die move within the lease duration and 5 s", "[shard]") {
  Peers peers;
  peers.add(6);
  peers.manual.advance(GENERATE(0ms, 1100ms));
  for (const std::size_t index : GENERATE(Sizes{0}, Sizes{5}, Sizes{0, 1, 2, 3})) {
    peers.kill(peers.all[index]);
  }
  const Duration outage = peers.time_until_all_held();
  CHECK(outage >= 13s);
  CHECK(outage <= 20s);
  CHECK_THAT(peers.log.text(), mentions("a replica's Lease has run out"));
}

TEST_CASE("a replica that restarts gets its predecessor's buckets, and no others move", "[shard]") {
  Peers peers;
  peers.add(3);
  const BucketSet held = peers.held_by(peers.all[1]);
  peers.moves = 0;
  peers.kill(peers.all[1]);
  const Peer& restarted = peers.add();
  peers.manual.advance(12s);
  CHECK(peers.all[0].member->view().unheld == held);
  peers.manual.advance(20s);
  CHECK(peers.held_by(restarted) == held);
  CHECK(peers.moves == held.count());
  CHECK(peers.all[0].member->view().unheld.none());
}

TEST_CASE("a replica that is cut off stops before another takes its buckets", "[shard]") {
  Peers peers;
  peers.add(2);
  peers.all[0].link->cut = true;
  peers.manual.advance(10s);
  CHECK_THAT(peers.all[0].failure, mentions("within 10s") && mentions("the link is cut"));
  CHECK(peers.sizes() == Sizes{128});
  peers.manual.advance(8s);
  CHECK(peers.sizes() == Sizes{256});
}

TEST_CASE("a single leader and shards exclude each other, there and back", "[shard]") {
  Peers peers;
  Peer& leader = peers.add_single_leader();
  peers.add(2);
  CHECK(peers.held_by(leader).all());
  CHECK(peers.all[1].member->view().excluded_by == "web-1");
  CHECK_THAT(peers.log.text(),
             mentions("other settings hold the Lease") && mentions("theirs=web-1"));

  const bool crashes = GENERATE(false, true);
  const auto end = [&](Peer& peer) { crashes ? peers.kill(peer) : peers.stop(peer); };
  end(leader);
  peers.manual.advance(crashes ? 20s : 5s);
  CHECK(peers.sizes() == Sizes{128, 128});

  const Peer& successor = peers.add_single_leader();
  end(peers.all[1]);
  peers.manual.advance(40s);
  CHECK(peers.held_by(peers.all[2]).all());
  end(peers.all[2]);
  CHECK(peers.time_until_all_held() <= (crashes ? 16s : 0s));
  CHECK(peers.held_by(successor).all());
}

TEST_CASE("replicas with other settings wait until the first have stopped", "[shard]") {
  Peers peers;
  Peer& first = peers.add("by key");
  const Peer& second = peers.add("by namespace");
  peers.manual.advance(40s);
  CHECK(peers.held_by(second).none());
  CHECK_THAT(peers.log.text(), mentions("theirs=by key ours=by namespace"));
  peers.stop(first);
  CHECK(peers.time_until_all_held() <= 2s);
}

TEST_CASE("a table that is lost is made anew, and nothing moves", "[shard]") {
  Peers peers;
  peers.add(3);
  peers.moves = 0;
  std::string problem = "it was deleted";
  SECTION("deleted") { peers.remove("web-shards"); }
  SECTION("deleted with the gate") {
    peers.remove("web");
    peers.remove("web-shards");
  }
  SECTION("damaged") {
    peers.damage_table();
    problem = "its checksum does not match";
  }
  for (int step = 0; step < 30; ++step) {
    peers.manual.advance(1s);
    REQUIRE(peers.held_by(peers.all[0]).count() >= 85);
    REQUIRE(peers.is_all_held());
  }
  // The one bucket that does not come out even.
  CHECK(peers.moves <= 1);
  CHECK_THAT(peers.log.text(), mentions("the table of shards is lost") && mentions(problem));
  peers.stop(peers.all[0]);
  CHECK(peers.sizes() == Sizes{128, 128});
}

TEST_CASE("a lost table does not free the buckets of a replica that has not noticed", "[shard]") {
  Peers peers;
  peers.add(2);
  peers.all[0].link->cut = true;
  peers.remove("web-shard-" + peers.all[0].member->view().id);
  peers.remove("web-shards");
  peers.manual.advance(14s);
  CHECK(peers.sizes() == Sizes{128});
  CHECK(peers.time_until_all_held() <= 4s);
}

TEST_CASE("epochs rise after the table is lost with nobody there, whatever the clock says",
          "[shard]") {
  Peers peers;
  Lease gate{.metadata = {.name = "web"}};
  gate.spec.acquire_time = MicroTime(peers.manual.loop().wall_time() + 24h);
  peers.manual.run(peers.leases.create(gate));
  peers.stop(peers.add());
  peers.remove("web-shards");
  peers.stop(peers.add());
  peers.stop(peers.add_single_leader());
  CHECK(peers.held_by(peers.add()).all());
  CHECK(peers.moves == 4 * all_buckets);
}

TEST_CASE("a replica whose Lease is deleted stops, and says so", "[shard]") {
  Peers peers;
  peers.add(2);
  peers.remove("web-shard-" + peers.all[0].member->view().id);
  peers.manual.advance(2s);
  CHECK_THAT(peers.all[0].failure, mentions("was revoked, deleted or changed"));
  CHECK(peers.time_until_all_held() <= 17s);
}

TEST_CASE("each replica makes the same few requests, however many there are", "[shard]") {
  Peers peers;
  const int count = GENERATE(2, 8);
  peers.add(count);
  for (Peer& peer : peers.all) peer.link->requests.clear();
  peers.manual.advance(10s);
  int listers = 0;
  for (const Peer& peer : peers.all) {
    CHECK(peer.link->requests.size() == 20);
    // The table, which grows with their number, is not sent.
    CHECK(std::ranges::none_of(peer.link->requests, [](const HttpRequest& request) {
      return request.target.find("web-shards") != std::string::npos &&
             request.target.find("includeObject=None") == std::string::npos;
    }));
    const bool lists = std::ranges::any_of(peer.link->requests, [](const HttpRequest& request) {
      return request.target.find("labelSelector") != std::string::npos;
    });
    if (lists) ++listers;
  }
  CHECK(listers == std::min(count, 3));
}

void disturb(Peers& peers, std::mt19937_64& random) {
  std::vector<Peer*> living;
  for (Peer& peer : peers.all) {
    if (!peer.task.done()) living.push_back(&peer);
  }
  if (living.size() < 2 + random() % 3) {
    random() % 6 == 0 ? peers.add_single_leader()
                      : peers.add(random() % 8 == 0 ? "other" : "shards");
    return;
  }
  Peer& peer = *living[random() % living.size()];
  switch (random() % 8) {
    case 0:
      return peers.kill(peer);
    case 1:
      return peers.stop(peer);
    case 2:
      peer.link->cut = !peer.link->cut;
      return;
    case 3:
      peer.link->replies_to_lose = 3;
      return;
    case 4:
      peer.link->reply_delay = std::chrono::milliseconds(random() % 3000);
      return;
    case 5:
      return peers.remove("web-shards");
    case 6:
      return peers.damage_table();
    default:
      return peers.server->close_watches();
  }
}

TEST_CASE("under random faults no bucket has two holders, and in the end each has one", "[shard]") {
  for (std::uint64_t seed = 1; std::cmp_less_equal(seed, test::seed_count(2)); ++seed) {
    CAPTURE(seed);
    std::mt19937_64 random(seed);
    Peers peers(seed);
    for (int step = 0; step < 30; ++step) {
      disturb(peers, random);
      peers.manual.advance(std::chrono::milliseconds(random() % (random() % 4 == 0 ? 16000 : 500)));
    }
    for (Peer& peer : peers.all) {
      peer.link->cut = false;
      peer.link->reply_delay = {};
    }
    peers.add();
    peers.manual.advance(1min);
    REQUIRE(peers.is_all_held());
    REQUIRE(peers.sizes().front() - peers.sizes().back() <= 1);
  }
}

}  // namespace
}  // namespace kubeloop::shard_member_test
