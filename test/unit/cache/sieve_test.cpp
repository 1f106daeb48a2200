// An informer that keeps only a part of its view.
#include <set>

#include "support/catch.hpp"
#include "unit/cache/switched_server.hpp"

namespace kubeloop::sieve_test {
namespace {

using namespace std::chrono_literals;
using test::Lines;

struct SievedRig : test::SwitchedRig {
  explicit SievedRig(InformerOptions options = {}) : SwitchedRig(std::move(options)) {
    core.set_sieve([this](const CacheEntry& entry) { return kept.contains(entry.key().name[0]); });
  }

  [[nodiscard]] std::string stored() const {
    std::string names;
    for (const auto& entry : core.store()->entries()) names += entry->key().name + ' ';
    return names;
  }

  /// First letters.
  std::set<char> kept{'a'};
};

TEST_CASE("a cache keeps what passes its sieve, and reaches the version of all", "[cache][sieve]") {
  SievedRig rig({.listing = {.watch_list = GENERATE(false, true)}});
  for (const char* name : {"a1", "b1"}) rig.create(name);
  rig.start();
  for (const char* name : {"a2", "b2"}) rig.create(name);
  CHECK(rig.stored() == "a1 a2 ");
  CHECK(rig.changes.size() == 2);
  CHECK(rig.core.resource_version() == rig.front->server->resource_version());
}

TEST_CASE("a cache drops objects with no request, and lists to gain some", "[cache][sieve]") {
  SievedRig rig;
  for (const char* name : {"a1", "b1"}) rig.create(name);
  rig.start();
  rig.front->targets.clear();
  rig.kept = {'b'};
  rig.core.sift(0.5);
  rig.manual.run_until_idle();
  CHECK(rig.stored() == "");
  CHECK(rig.front->targets.empty());

  rig.front->down = true;
  rig.core.catch_up(2);
  rig.core.catch_up(3);
  rig.manual.run_until_idle();
  CHECK((rig.core.is_loaded() && rig.core.has_caught_up(1) && !rig.core.has_caught_up(2)));
  rig.front->down = false;
  rig.manual.advance(5s);
  CHECK(rig.core.has_caught_up(3));
  CHECK(rig.stored() == "b1 ");

  rig.core.catch_up(3);
  CHECK(rig.core.is_current());
}

TEST_CASE("a cache of a part keeps that part of its budget decoded", "[cache][sieve]") {
  SievedRig rig({.decoded_budget = 20'000});
  rig.start();
  const auto create_and_read = [&rig](int from, int to) {
    for (int number = from; number < to; ++number) rig.create("a" + std::to_string(number));
    for (const auto& entry : rig.core.store()->entries()) CHECK(entry->detail_object() != nullptr);
  };
  create_and_read(0, 30);
  CHECK(rig.core.memory().decoded > 15'000);
  rig.core.sift(0.25);
  create_and_read(30, 40);
  CHECK(rig.core.memory().decoded <= 5'000);
  CHECK(rig.core.memory().decoded > 0);
}

TEST_CASE("the objects that a cache passes over tell whether its server has gone back",
          "[cache][sieve]") {
  SievedRig rig;
  const bool is_empty = GENERATE(false, true);
  if (!is_empty) rig.create("a1");
  rig.create("b1");
  rig.start();
  rig.manual.advance(2s);
  rig.front->targets.clear();
  rig.cut();
  rig.manual.advance(5s);
  CHECK_THAT(rig.front->targets.at(is_empty ? 0 : 1), mentions("metadata.name%3Db1"));
  CHECK_THAT(rig.front->targets.back(), mentions("watch=true") && !mentions("sendInitialEvents"));
  CHECK(rig.core.rewinds() == 0);
}

}  // namespace
}  // namespace kubeloop::sieve_test
