// The work that a cache does, and leaves undone, for the object of a watch event.
#include <chrono>
#include <kubeloop/api/core/v1.hpp>
#include <kubeloop/cache/informer.hpp>
#include <kubeloop/client/client.hpp>
#include <kubeloop/loop/manual_loop.hpp>
#include <string>
#include <vector>

#include "cache/entry_maker.hpp"
#include "object/protobuf.hpp"
#include "support/catch.hpp"
#include "support/noise.hpp"
#include "support/widget_stream.hpp"
#include "unit/cache/open_streams.hpp"

namespace kubeloop::arrival_test {
namespace {

using namespace std::chrono_literals;
using api::core::v1::Pod;
using detail::EntryRef;

/// Of a cache with the default budget.
constexpr std::size_t allowance = std::size_t{128} << 10U;

Pod pod_at(int version) {
  return {.metadata = {.name = "blog", .uid = "u", .resource_version = std::to_string(version)},
          .spec = {.containers = {{.image = test::noise(1, 10'000)}}, .node_name = "node-1"}};
}

struct EventRig {
  detail::RawDelta receive(const std::string& bytes) {
    return maker.make(DeltaType::updated, {detail::Encoding::protobuf, bytes});
  }
  EntryRef update() {
    const Pod pod = pod_at(++version);
    return receive(detail::encode_message(Pod::kubeloop_table, &pod)).entry;
  }
  /// Whether each of that many further objects was decoded as it arrived, as in "nny".
  std::string decoded_of(int count, int read_every) {
    std::string answers;
    for (int number = 1; number <= count; ++number) {
      const EntryRef entry = update();
      answers += maker.memory().decoded > 0 ? 'y' : 'n';
      if (number % read_every != 0) continue;
      for (int again = 0; again < 3; ++again) {
        CHECK((*detail::object_in<Pod>(entry.get()) == pod_at(version)));
      }
    }
    return answers;
  }

  std::shared_ptr<detail::EntryStore> store =
      std::make_shared<detail::EntryStore>(resource_of<Pod>(), Logger(nullptr));
  detail::EntryMaker maker{
      Pod::kubeloop_table, resource_of<Pod>(), default_decoded_budget, {}, store};
  int version = 0;
};

TEST_CASE("events are decoded as they arrive only while most are read", "[cache][packing]") {
  EventRig rig;
  CHECK(rig.decoded_of(12, 4) == "nnnnnnnnnnnn");
  CHECK(rig.decoded_of(12, 1) == "nnnyyyyyyyyy");
  CHECK(rig.decoded_of(8, 100) == "yyyynnnn");
}

TEST_CASE("an event that nobody reads is still checked whole, and indexed", "[cache][packing]") {
  EventRig rig;
  rig.store->add_field_index(
      "node", FieldPath(&Pod::spec, &api::core::v1::PodSpec::node_name).detail_chain());
  Pod pod = pod_at(1);
  pod.spec.containers[0].resources.limits["cpu"] = Quantity::parse("123m");
  std::string bytes = detail::encode_message(Pod::kubeloop_table, &pod);
  rig.store->apply({.deltas = {rig.receive(bytes)}});
  CHECK(rig.store->index_values("node") == std::vector<std::string>{"node-1"});
  CHECK(rig.maker.memory().decoded == 0);

  bytes.replace(bytes.find("123m"), 4, "12xm");
  CHECK_THROWS_WITH(rig.receive(bytes), mentions("limits") && mentions("blog"));
}

TEST_CASE("an object that is soon replaced is never packed", "[cache][packing]") {
  EventRig rig;
  EntryRef latest;
  for (int count = 0; count < 100; ++count) latest = rig.update();
  CHECK(rig.maker.memory().dictionaries == 0);
  CHECK(rig.maker.memory().packed < 11'000);
  CHECK(!rig.maker.has_much_to_pack());
}

TEST_CASE("a burst of events leaves only so much unpacked", "[cache][packing]") {
  EventRig rig;
  std::vector<EntryRef> entries;
  for (int count = 0; count < 100; ++count) {
    entries.push_back(rig.update());
    REQUIRE(rig.maker.memory().packed < 2 * allowance + 25'000);
  }
  const std::string_view version = entries.back()->resource_version();
  rig.maker.pack_recent();
  CHECK(rig.maker.memory().packed < 10'000);
  CHECK(version == "100");
  for (std::size_t index = 0; index < entries.size(); ++index) {
    REQUIRE((*detail::object_in<Pod>(entries[index].get()) == pod_at(static_cast<int>(index) + 1)));
  }
}

TEST_CASE("an informer packs its latest events only after their handlers have run",
          "[cache][packing]") {
  ManualLoop manual;
  const auto server = std::make_shared<test::OpenStreams>();
  const Client client(manual.loop(), server, {.log = Logger(nullptr)});
  const Informer<test::Widget> informer(client.resource<test::Widget>("web"));
  const auto send = [&](const std::string& bytes) {
    manual.run(server->streams.back()->send(bytes));
    manual.run_until_idle();
  };
  manual.spawn(informer.run());
  manual.run_until_idle();
  send(test::bookmark_event(1, true));

  const std::string color = test::noise(1, 10'000);
  for (int round = 0; round < 2; ++round) {
    // In one piece, which is more than a watch takes in at once.
    std::string events;
    for (int number = 0; number < 14; ++number) {
      const int version = 2 + 14 * round + number;
      events +=
          test::watch_event("ADDED", test::widget_at(std::to_string(version), version, color));
    }
    send(events);
    CHECK(informer.memory().packed > allowance);
    manual.advance(2ms);
    CHECK(informer.memory().packed < 10'000);
  }
  CHECK(informer.lister().size() == 28);
  manual.stop();
}

}  // namespace
}  // namespace kubeloop::arrival_test
