// The members' plans against a store that is a few variables, with every request and reply delayed
// at random.
#include "shard/shard_plan.hpp"

#include <algorithm>
#include <deque>
#include <functional>
#include <numeric>
#include <random>
#include <utility>

#include "shard/assignment.hpp"
#include "support/catch.hpp"
#include "support/seeds.hpp"

namespace kubeloop::shard_plan_test {
namespace {

using namespace detail;
using namespace std::chrono_literals;
using enum ShardTable::Standing;

Moment at(Duration time) { return {TimePoint(time), WallTime(1'000'000s + time)}; }

/// With the members a, b, c, d and e, of which the first holds all.
ShardTable table_of_five() {
  ShardTable table{.epoch = 100};
  for (const char* id : {"a", "b", "c", "d", "e"}) table.members.push_back({id, "", active, 1});
  table.grants.fill({"a", 50});
  return table;
}

/// Stores what the plan proposes. False if that is nothing.
bool write(ShardPlan& plan, Duration time) {
  std::optional<ShardTable> proposal = plan.proposal(at(time));
  if (!proposal) return false;
  plan.saw_table(std::move(proposal), at(time), at(time).steady);
  return true;
}

TEST_CASE("the first members follow all Leases, and any other the one before it", "[shard]") {
  const ShardTable table = table_of_five();
  RollCall third("c", 15s, 2s);
  RollCall fifth("e", 15s, 2s);
  CHECK(fifth.ward(table).empty());
  for (RollCall* roll : {&third, &fifth}) roll->saw(table, "", {{"a", "1"}, {"d", "1"}}, {});
  CHECK(third.ward(table).empty());
  CHECK(fifth.ward(table) == "d");
  fifth.saw(table, "d", {{"d", "2"}}, TimePoint(2s));
  CHECK(fifth.ward(table) == "d");
  fifth.saw(table, "d", {{"d", "2"}}, TimePoint(4s));
  CHECK(fifth.ward(table).empty());
  CHECK(fifth.expired(TimePoint(17s) - 1ns).empty());
  CHECK(fifth.expired(TimePoint(17s)) == RollCall::Versions{{"d", "2"}});
  CHECK(fifth.next_expiry(TimePoint(4s)) == TimePoint(17s));
}

TEST_CASE("a member whose Lease was deleted has ended only a lease duration later", "[shard]") {
  const ShardTable table = table_of_five();
  RollCall roll("b", 15s, 2s);
  roll.saw(table, "", {{"a", "1"}}, {});
  roll.saw(table, "", {}, TimePoint(14s));
  roll.saw(table, "", {}, TimePoint(28s));
  CHECK_FALSE(roll.has_ended("a"));
  roll.saw(table, "", {}, TimePoint(29s));
  CHECK(roll.has_ended("a"));
  CHECK_FALSE(roll.has_ended("b"));
}

TEST_CASE("a holder keeps its surplus until it lets go, and never takes it up again", "[shard]") {
  ShardPlan plan("a", {});
  plan.saw_table(table_of_five(), at(0s), {});
  CHECK(plan.allotment().held().all());
  CHECK(format_buckets(plan.allotment().leaving) == "52-255");
  CHECK_FALSE(plan.proposal(at(1s)));

  plan.let_go(parse_buckets("200-255"));
  plan.saw_table(table_of_five(), at(1s), TimePoint(1s));
  CHECK(format_buckets(plan.allotment().held()) == "0-199,256");
  REQUIRE(write(plan, 1s));
  CHECK(format_buckets(plan.table()->held_by("b")) == "200-250");
  CHECK(plan.table()->grants[200].epoch == 1'000'001'000'000);
}

TEST_CASE("a member enters its buckets in a table that was lost, and frees no others", "[shard]") {
  ShardTable table = table_of_five();
  table.epoch = highest_epoch - 1000;
  table.grants[7] = {"b", 60};
  ShardPlan plan("b", {});
  plan.saw_table(table, at(0s), {});
  SECTION("it is gone") { plan.saw_table(std::nullopt, at(1s), TimePoint(1s)); }
  SECTION("it has gone back") { plan.saw_table(table_of_five(), at(1s), TimePoint(1s)); }
  CHECK(plan.confirmed().steady == TimePoint());
  REQUIRE(write(plan, 1s));
  CHECK(plan.confirmed().steady == TimePoint(1s));
  CHECK(plan.table()->epoch > table.epoch);
  CHECK(plan.table()->grants[7] == ShardTable::Grant{"b", 60});

  // The others' Leases are gone too, which need not have stopped them yet.
  plan.saw_leases("", {{"b", "1"}}, TimePoint(1s));
  CHECK_FALSE(write(plan, 16s - 1ns));
  CHECK(plan.allotment().held().count() == 1);
  CHECK(write(plan, 16s));
  CHECK(plan.allotment().held().all());
}

TEST_CASE("a member stops if the table drops it or gives its bucket away", "[shard]") {
  ShardTable table = table_of_five();
  ShardPlan plan("a", {});
  plan.saw_table(table, at(0s), {});
  SECTION("dropped") { dismiss(table, "a"); }
  SECTION("given away") { table.grants[3] = {"b", 100}; }
  plan.saw_table(table, at(1s), TimePoint(1s));
  CHECK(plan.is_ousted());
  CHECK_FALSE(plan.proposal(at(1s)));
}

class World {
 public:
  explicit World(std::uint64_t seed) : random_(seed) {}

  void stir() {
    for (int step = 0; step < 20; ++step) {
      disturb();
      pass(random_time(chance(3) ? 25s : 2s));
    }
    calm_ = true;
    pass(45s);
    join();
    pass(60s);
  }

  /// How many buckets of keys each member that lives holds.
  [[nodiscard]] std::vector<std::size_t> shares() const {
    std::vector<std::size_t> counts;
    for (const Member& member : members_) {
      if (!member.is_dead) counts.push_back(BucketSet(member.held).reset(extra_bucket).count());
    }
    return counts;
  }

  std::string violation;

 private:
  struct Member {
    ShardPlan plan;
    Duration skew{};
    TimePoint renewed = TimePoint::min();
    TimePoint valid_until = TimePoint::min();
    BucketSet held{};
    bool is_dead = false;
  };

  bool chance(unsigned one_in) { return random_() % one_in == 0; }
  Duration random_time(Duration most) {
    return Duration(
        static_cast<Duration::rep>(random_() % static_cast<std::uint64_t>(most.count())));
  }
  void later(Duration delay, std::function<void()> event) {
    events_.emplace(now_ + delay, std::move(event));
  }
  void pass(Duration time) {
    const TimePoint end = now_ + time;
    while (!events_.empty() && events_.begin()->first <= end) {
      const auto event = events_.extract(events_.begin());
      now_ = event.key();
      event.mapped()();
    }
    now_ = end;
  }
  Duration lag() { return random_time(!calm_ && chance(40) ? 20s : 100ms); }
  [[nodiscard]] Moment clock_of(const Member& member) const {
    return {now_, at(now_.time_since_epoch()).wall + member.skew};
  }

  /// `work` runs on the server, and gives what the member does with the reply.
  using Reply = std::function<void()>;
  void request(Member& member, const std::function<Reply()>& work) {
    later(lag(), [this, &member, work] {
      later(lag(), [this, &member, reply = work()] {
        if (member.valid_until != TimePoint::min() && now_ >= member.valid_until) {
          member.is_dead = true;
        }
        if (!member.is_dead) reply();
      });
    });
  }

  void disturb() {
    if (members_.empty() || chance(3)) return join();
    Member& member = members_[random_() % members_.size()];
    const auto choice = random_() % 5;
    if (choice == 0) member.is_dead = true;
    if (choice == 1) member.plan.leave();
    if (choice == 2) leases_.erase(member.plan.id());
    if (choice < 3) return;
    table_.reset();
    ++table_version_;
    // With no member left to remember, only the clocks keep the epochs rising.
    may_forget_epochs_ = true;
  }

  void join() {
    const std::string id = std::to_string(members_.size());
    Member& member = members_.emplace_back(Member{ShardPlan(id, {}), random_time(1h)});
    if (members_.size() == 1) member.plan.opened_gate();
    leases_[id] = std::to_string(++version_);
    renew(member);
    read_table(member);
  }

  void renew(Member& member) {
    request(member, [this, &member, sent = now_]() -> Reply {
      const auto lease = leases_.find(member.plan.id());
      if (lease == leases_.end()) return [&member] { member.is_dead = true; };
      lease->second = std::to_string(++version_);
      return [this, &member, sent] {
        member.renewed = sent;
        act(member);
        later(2s, [this, &member] { renew(member); });
      };
    });
  }

  void read_table(Member& member) {
    request(member, [this, &member, sent = clock_of(member)]() -> Reply {
      return [this, &member, sent, table = table_, version = table_version_] {
        member.plan.saw_table(table, sent, now_);
        act(member);
        call_roll(member, version);
      };
    });
  }

  void call_roll(Member& member, int version) {
    request(member, [this, &member, version, ward = member.plan.ward()]() -> Reply {
      RollCall::Versions found = leases_;
      std::erase_if(found, [&](const auto& lease) { return !ward.empty() && lease.first != ward; });
      return [this, &member, version, ward, found] {
        member.plan.saw_leases(ward, found, now_);
        for (const auto& lease : member.plan.roll_call().expired(now_)) revoke(member, lease);
        propose(member, version);
      };
    });
  }

  void revoke(Member& member, const std::pair<std::string, std::string>& lease) {
    request(member, [this, &member, lease]() -> Reply {
      const auto found = leases_.find(lease.first);
      if (found == leases_.end() || found->second != lease.second) return [] {};
      leases_.erase(found);
      return [&member, id = lease.first] { member.plan.revoked(id); };
    });
  }

  void propose(Member& member, int version) {
    const Moment sent = clock_of(member);
    const std::optional<ShardTable> proposal = member.plan.proposal(sent);
    if (!proposal) return later(2s, [this, &member] { read_table(member); });
    request(member, [this, &member, version, sent, proposal]() -> Reply {
      const bool is_stored = version == table_version_;
      if (is_stored) {
        table_ = proposal;
        ++table_version_;
      }
      return [this, &member, sent, proposal, is_known = is_stored && (calm_ || !chance(5))] {
        if (is_known) member.plan.saw_table(proposal, sent, now_);
        act(member);
        read_table(member);
      };
    });
  }

  /// Works on what it holds, as far as its plan entitles it to.
  void act(Member& member) {
    ShardPlan& plan = member.plan;
    if (plan.has_left()) leases_.erase(plan.id());
    member.is_dead = plan.is_ousted() || plan.has_left();
    const TimePoint until = std::min(member.renewed, plan.confirmed().steady) + 10s;
    if (member.is_dead || until <= now_) return;
    member.valid_until = until;
    if (calm_ || chance(2)) plan.let_go(BucketSet(plan.allotment().leaving));
    const BucketSet before = std::exchange(member.held, plan.allotment().held());
    for (const Member& other : members_) {
      // One that has crashed may as well be paused.
      if (&other != &member && now_ < other.valid_until && !other.plan.has_left() &&
          (other.held & member.held).any()) {
        violation = plan.id() + " and " + other.plan.id() + " hold one bucket";
      }
    }
    if (before == member.held) return;
    for (std::size_t bucket = 0; bucket < all_buckets; ++bucket) {
      const Epoch epoch = plan.allotment().epochs.at(bucket);
      if (epoch == 0 || before[bucket]) continue;
      if (std::exchange(epochs_.at(bucket), epoch) >= epoch && !may_forget_epochs_) {
        violation = "an epoch did not rise";
      }
    }
  }

  std::mt19937_64 random_;
  TimePoint now_;
  std::multimap<TimePoint, std::function<void()>> events_;
  std::deque<Member> members_;
  bool calm_ = false;
  std::optional<ShardTable> table_;
  int table_version_ = 0;
  RollCall::Versions leases_;
  int version_ = 0;
  std::array<Epoch, all_buckets> epochs_{};
  bool may_forget_epochs_ = false;
};

TEST_CASE("whatever befalls the members, no bucket has two, and in the end each has one",
          "[shard]") {
  for (std::uint64_t seed = 1; std::cmp_less_equal(seed, test::seed_count(8)); ++seed) {
    CAPTURE(seed);
    World world(seed);
    world.stir();
    REQUIRE(world.violation == "");
    const std::vector<std::size_t> shares = world.shares();
    REQUIRE(std::accumulate(shares.begin(), shares.end(), std::size_t{0}) == key_buckets);
    REQUIRE(std::ranges::max(shares) - std::ranges::min(shares) <= 1);
  }
}

}  // namespace
}  // namespace kubeloop::shard_plan_test
