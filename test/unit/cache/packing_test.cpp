#include <deque>
#include <kubeloop/api/core/v1.hpp>
#include <kubeloop/cache/shared_informers.hpp>
#include <kubeloop/loop/manual_loop.hpp>

#include "cache/entry_maker.hpp"
#include "cache/packer.hpp"
#include "client/decoded_object.hpp"
#include "object/protobuf.hpp"
#include "support/catch.hpp"
#include "support/noise.hpp"
#include "support/widget_stream.hpp"
#include "unit/cache/open_streams.hpp"

namespace kubeloop::packing_test {
namespace {

using api::core::v1::ConfigMap;
using api::core::v1::Secret;
using detail::PackedBytes;
using detail::Packer;
using test::noise;
using test::watch_event;
using test::Widget;
using test::widget_at;

/// Holds what it packs.
struct PackerRig {
  /// Gives the bytes that the last of them takes.
  std::size_t add_like(unsigned shape, std::size_t count, std::size_t size = 4000) {
    const std::string body = noise(shape, size);
    std::size_t before = 0;
    for (std::size_t i = 0; i < count; ++i) {
      before = packer.totals().packed;
      const std::string& bytes = originals.emplace_back(std::to_string(i) + body);
      held.emplace_back(packer, bytes);
    }
    return packer.totals().packed - before;
  }

  struct Held {
    Held(Packer& with, std::string_view bytes) : packed(with.pack(bytes)) {}
    PackedBytes packed;
  };

  Packer packer{Packer::Sampling::on};
  std::vector<std::string> originals;
  std::deque<Held> held;
};

TEST_CASE("packed bytes come back whole, whatever their size or content", "[cache][packing]") {
  Packer packer(GENERATE(Packer::Sampling::on, Packer::Sampling::off));
  for (const std::string& bytes : {noise(1, 100'000), std::string(), std::string("x"),
                                   std::string(300'000, '\0'), noise(2, 50), noise(1, 100'001)}) {
    const PackedBytes packed = packer.pack(bytes);
    CHECK((packed.unpack() == bytes));
    CHECK(packer.totals().packed <= bytes.size());
  }
  CHECK(packer.totals().packed == 0);
}

TEST_CASE("the dictionary follows objects that drift, and old ones still unpack",
          "[cache][packing]") {
  PackerRig rig;
  CHECK(rig.add_like(1, 10) < 100);
  CHECK(rig.add_like(2, 10) > 3000);
  CHECK(rig.add_like(2, 2 * Packer::objects_per_round) < 100);
  for (std::size_t i = 0; i < rig.held.size(); ++i) {
    REQUIRE((rig.held[i].packed.unpack() == rig.originals[i]));
  }
}

TEST_CASE("objects that stay alike make no further dictionaries", "[cache][packing]") {
  PackerRig rig;
  rig.add_like(1, 8 * Packer::objects_per_round);
  // The first object, and the eight samples of the rival on trial.
  CHECK(rig.packer.totals().dictionaries / rig.originals.front().size() == 9);
}

TEST_CASE("a dictionary that is only a little better takes over once that pays",
          "[cache][packing]") {
  PackerRig rig;
  static_cast<void>(rig.packer.pack(noise(0, 2000)));
  std::size_t last = 0;
  for (unsigned number = 1; number <= 6 * Packer::objects_per_round; ++number) {
    // The first object lacks a part that all others have, which is a twentieth of their size.
    const PackedBytes packed = rig.packer.pack(noise(0, 2050) + noise(number, 950));
    last = rig.packer.totals().packed;
    if (number == 1) CHECK(last > 1000);
  }
  CHECK(last < 990);
}

TEST_CASE("dictionaries stay within their limit, and make room as their objects go",
          "[cache][packing]") {
  PackerRig rig;
  constexpr std::size_t era = 2 * Packer::objects_per_round;
  for (unsigned shape = 0; shape < 40; ++shape) {
    rig.add_like(shape, era, 8000);
    rig.originals.clear();
    REQUIRE(rig.packer.totals().dictionaries <= Packer::dictionary_limit);
  }
  CHECK(rig.add_like(100, 2 * era, 8000) > 7000);
  rig.held.clear();
  CHECK(rig.add_like(100, era, 8000) < 200);
  CHECK(rig.packer.totals().dictionaries < Packer::dictionary_limit / 8);
}

template <class T>
detail::EntryMaker maker_of(detail::RawTransform transform = {}) {
  return {*detail::table_of<T>(), resource_of<T>(), 0, std::move(transform), nullptr};
}

template <class T>
detail::EntryRef entry_from_protobuf(detail::EntryMaker& maker, const T& object) {
  const std::string bytes = detail::encode_message(*detail::table_of<T>(), &object);
  return maker.make(DeltaType::added, {detail::Encoding::protobuf, bytes}).entry;
}

TEST_CASE("a Secret never becomes a dictionary", "[cache][packing]") {
  auto maker = maker_of<Secret>();
  const Secret secret{.metadata = {.name = "a"}, .data = {{"key", noise(1, 2000)}}};
  for (std::size_t i = 0; i < 3 * Packer::objects_per_round; ++i) {
    static_cast<void>(entry_from_protobuf(maker, secret));
  }
  const auto entry = entry_from_protobuf(maker, secret);
  CHECK(maker.memory().dictionaries == 0);
  CHECK((*detail::object_in<Secret>(entry.get()) == secret));
}

TEST_CASE("what a transform removes is not kept", "[cache][packing]") {
  auto maker =
      maker_of<ConfigMap>([](void* map) { static_cast<ConfigMap*>(map)->data.erase("large"); });
  const ConfigMap map{.metadata = {.name = "a"}, .data = {{"large", noise(1, 9000)}, {"k", "v"}}};
  const std::string json = write_json(to_json(map));
  for (const auto& entry : {entry_from_protobuf(maker, map),
                            maker.make(DeltaType::added, {detail::Encoding::json, json}).entry}) {
    CHECK(detail::object_in<ConfigMap>(entry.get())->data == decltype(map.data){{"k", "v"}});
    CHECK(maker.memory().packed + maker.memory().dictionaries < 400);
  }
}

/// An informer of the Widgets w0 to w9, which are of one size.
struct BudgetRig {
  /// What each of them weighs when decoded.
  static std::size_t weight() {
    Widget decoded;
    return detail::decode_and_weigh({detail::Encoding::json, write_json(to_json(widget(0)))},
                                    *detail::table_of<Widget>(), {}, &decoded)
        .bytes;
  }
  static Widget widget(int number, int version = 1) {
    return widget_at("w" + std::to_string(number), version, noise(7, 1000));
  }

  explicit BudgetRig(std::size_t budget)
      : informer(shared.resource<Widget>("web", {.decoded_budget = budget})) {
    informer.add_index("name", [this](const Widget& indexed) {
      ++index_calls;
      return std::vector{indexed.metadata.name};
    });
    manual.spawn(shared.run());
    manual.run_until_idle();
    send_all(1);
  }
  BudgetRig(const BudgetRig&) = delete;
  BudgetRig& operator=(const BudgetRig&) = delete;
  ~BudgetRig() { manual.stop(); }

  void send(const std::string& bytes) {
    manual.run(server->streams.back()->send(bytes));
    manual.run_until_idle();
  }
  void send_all(int version_of_last) {
    for (int i = 0; i < 10; ++i) send(watch_event("ADDED", widget(i, i < 9 ? 1 : version_of_last)));
    send(test::bookmark_event(version_of_last, true));
  }
  [[nodiscard]] Ref<Widget> get(int number) const {
    return informer.lister().get(key_of(widget(number)));
  }

  ManualLoop manual;
  std::shared_ptr<test::OpenStreams> server = std::make_shared<test::OpenStreams>();
  SharedInformers shared{Client(manual.loop(), server, {.log = Logger(nullptr)})};
  Informer<Widget> informer;
  int index_calls = 0;
};

TEST_CASE("custom objects are packed, and indexed as they arrive", "[cache][packing]") {
  const BudgetRig rig(default_decoded_budget);
  CHECK(rig.index_calls == 10);
  CHECK(rig.informer.lister().by_index("name", "w3").size() == 1);
  CHECK(rig.informer.memory().decoded == 0);
  CHECK(rig.informer.memory().packed > 0);
  CHECK(rig.informer.memory().packed < 1000);
  CHECK(*rig.get(3) == BudgetRig::widget(3));
}

TEST_CASE("the objects that were read last stay decoded, within the budget", "[cache][packing]") {
  const BudgetRig rig(2 * BudgetRig::weight());
  const Ref<Widget> first = rig.get(0);
  const Ref<Widget> second = rig.get(1);
  CHECK(rig.get(0) == first);
  const Ref<Widget> third = rig.get(2);
  CHECK(rig.informer.memory().decoded == 2 * BudgetRig::weight());
  CHECK(rig.get(0) == first);
  CHECK(rig.get(2) == third);
  CHECK(rig.get(1) != second);
  CHECK(*rig.get(1) == *second);
}

TEST_CASE("a scan takes only the room that is free", "[cache][packing]") {
  const BudgetRig rig(2 * BudgetRig::weight());
  const Ref<Widget> read = rig.get(5);
  CHECK(test::keys_in(rig.informer.lister().list()).size() == 10);
  CHECK(rig.informer.memory().decoded == 2 * BudgetRig::weight());
  CHECK(rig.get(5) == read);
}

TEST_CASE("an object's old state gives its room back", "[cache][packing]") {
  BudgetRig rig(default_decoded_budget);
  for (int version = 2; version < 9; ++version) {
    rig.send(watch_event("MODIFIED", BudgetRig::widget(0, version)));
    CHECK(rig.informer.memory().decoded == BudgetRig::weight());
  }
  rig.send(watch_event("DELETED", BudgetRig::widget(0, 9)));
  CHECK(rig.informer.memory().decoded == 0);
}

TEST_CASE("with no budget nothing stays decoded, and with no limit nothing is packed",
          "[cache][packing]") {
  const BudgetRig none(0);
  const Ref<Widget> read = none.get(0);
  CHECK(read.use_count() == 1);
  CHECK(none.informer.memory().decoded == 0);

  const BudgetRig all(unlimited_budget);
  CHECK(all.informer.memory().packed == 0);
  CHECK(all.informer.memory().decoded == 10 * BudgetRig::weight());
}

TEST_CASE("a shared informer has the largest budget that was asked for", "[cache][packing]") {
  const BudgetRig rig(0);
  static_cast<void>(rig.shared.resource<Widget>("web", {.decoded_budget = BudgetRig::weight()}));
  static_cast<void>(rig.shared.resource<Widget>("web", {.decoded_budget = 1}));
  CHECK(rig.get(0).use_count() == 2);
}

TEST_CASE("a relist decodes and stores only what has changed", "[cache][packing]") {
  BudgetRig rig(0);
  const std::size_t packed = rig.informer.memory().packed;
  rig.send(watch_event("ERROR", parse_json(R"({"kind":"Status","code":410,"reason":"Expired"})")));
  rig.manual.advance(std::chrono::seconds(3));
  REQUIRE(rig.server->streams.size() == 2);
  for (int i = 0; i < 10; ++i) rig.send(watch_event("ADDED", BudgetRig::widget(i)));
  CHECK(rig.informer.memory().packed == packed);
  rig.send_all(2);
  CHECK(rig.index_calls == 11);
  CHECK(rig.get(9)->metadata.resource_version == "2");
}

TEST_CASE("a snapshot can be read after its informer has gone", "[cache][packing]") {
  const Snapshot<Widget> snapshot = BudgetRig(BudgetRig::weight()).informer.lister().list();
  CHECK(test::keys_in(snapshot).back() == "web/w9");
}

}  // namespace
}  // namespace kubeloop::packing_test
