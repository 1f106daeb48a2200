// A cache's entries, read and dropped on other threads while its own goes on packing.
#include <array>
#include <atomic>
#include <kubeloop/api/core/v1.hpp>
#include <mutex>
#include <string>
#include <thread>

#include "cache/entry_maker.hpp"
#include "object/protobuf.hpp"
#include "support/catch.hpp"
#include "support/noise.hpp"

namespace kubeloop::packed_entries_test {
namespace {

using api::core::v1::ConfigMap;

TEST_CASE("entries can be read and dropped on any thread while their siblings are packed",
          "[threads][cache]") {
  // Room for a few objects to wait unpacked.
  detail::EntryMaker maker(ConfigMap::kubeloop_table, resource_of<ConfigMap>(), 40'000, {},
                           nullptr);
  const std::array texts{test::noise(0, 500), test::noise(1, 500), test::noise(2, 500)};
  std::mutex mutex;
  std::array<detail::EntryRef, 12> slots;
  std::atomic<int> reads = 0;
  std::atomic<int> wrong = 0;
  {
    const auto read_and_drop = [&](const std::stop_token& stop) {
      for (std::size_t turn = 0; !stop.stop_requested(); ++turn) {
        std::unique_lock lock(mutex);
        const detail::EntryRef entry = std::move(slots.at(turn % slots.size()));
        lock.unlock();
        if (!entry) continue;
        const Ref<ConfigMap> map = detail::object_in<ConfigMap>(entry.get());
        const std::size_t number = std::stoul(entry->key().name);
        if (map->data.at("key") != texts.at(number % 3) || key_of(*map) != entry->key()) ++wrong;
        ++reads;
      }
    };
    const std::jthread one(read_and_drop);
    const std::jthread other(read_and_drop);
    for (std::size_t number = 0; reads < 500; ++number) {
      const ConfigMap map{.metadata = {.name = std::to_string(number),
                                       .owner_references = {{.uid = std::to_string(number % 3)}}},
                          .data = {{"key", texts.at(number % 3)}}};
      const std::string bytes = detail::encode_message(ConfigMap::kubeloop_table, &map);
      detail::EntryRef entry =
          maker.make(DeltaType::added, {detail::Encoding::protobuf, bytes}).entry;
      {
        const std::scoped_lock lock(mutex);
        slots.at(number % slots.size()) = std::move(entry);
      }
      if (number % 2 == 0) maker.pack_recent();
    }
  }
  CHECK(wrong == 0);
  slots = {};
  CHECK(maker.memory().packed + maker.memory().decoded == 0);
}

}  // namespace
}  // namespace kubeloop::packed_entries_test
