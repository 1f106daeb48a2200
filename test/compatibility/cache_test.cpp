// Written against the first release, and NEVER EDITED to follow the API. If it stops compiling or
// passing, so do users' programs: change the library. What a later release adds goes in a new file.
#include <kubeloop/cache/cache_entry.hpp>
#include <kubeloop/cache/cache_memory.hpp>
#include <kubeloop/cache/change.hpp>
#include <kubeloop/cache/delta.hpp>
#include <kubeloop/cache/delta_fifo.hpp>
#include <kubeloop/cache/indexer.hpp>
#include <kubeloop/cache/informer.hpp>
#include <kubeloop/cache/informer_options.hpp>
#include <kubeloop/cache/lister.hpp>
#include <kubeloop/cache/reflector.hpp>
#include <kubeloop/cache/shared_informers.hpp>
#include <kubeloop/cache/snapshot.hpp>
#include <kubeloop/fake/api_server.hpp>
#include <kubeloop/loop/manual_loop.hpp>

#include <kubeloop/api/core/v1.hpp>

#include "support/catch.hpp"

namespace compatibility::caches {

using namespace kubeloop;
using namespace std::chrono_literals;
using api::core::v1::ConfigMap;

ConfigMap map_named(std::string name) {
  return {
      .metadata = {.name = std::move(name), .namespace_ = "default", .labels = {{"app", "web"}}},
      .data = {{"color", "red"}}};
}

std::vector<std::string> color_of(const ConfigMap& map) { return {map.data.at("color")}; }

struct Store {
  ManualLoop manual;
  Client client{manual.loop(), std::make_shared<fake::ApiServer>(manual.loop())};
  ResourceClient<ConfigMap> maps = client.resource<ConfigMap>("default");
  ConfigMap first = manual.run(maps.create(map_named("a")));
};

TEST_CASE_METHOD(Store, "released: informers and listers", "[compatibility]") {
  const Informer<ConfigMap> informer(
      maps, InformerOptions{.labels = "app=web",
                            .fields = {},
                            .resync = 1h,
                            .listing = ListingOptions{.watch_list = true,
                                                      .watch_list_patience = 10s,
                                                      .page_size = 500,
                                                      .allow_stale_start = false},
                            .decoded_budget = default_decoded_budget});
  informer.add_index("color", IndexFunction<ConfigMap>(color_of));
  informer.add_index("name", FieldPath(&ConfigMap::metadata, &ObjectMeta::name));
  std::vector<Change<ConfigMap>> changes;
  std::string trace;
  const auto noting = [&trace](char letter) -> Informer<ConfigMap>::Handler {
    return [&trace, letter](const Change<ConfigMap>& /*change*/) { trace += letter; };
  };
  HandlerRegistration all =
      informer.on_change([&](const Change<ConfigMap>& change) { changes.push_back(change); });
  const std::array handlers{informer.on_add(noting('a')), informer.on_update(noting('u')),
                            informer.on_delete(noting('d'))};
  manual.spawn(informer.run());
  manual.run(informer.wait_for_sync());
  CHECK((informer.has_synced() && !informer.last_error() && informer.decode_failures() == 0));
  const CacheMemory memory = informer.memory();
  CHECK(memory.packed + memory.dictionaries + memory.decoded > 0);

  const Lister<ConfigMap> lister = informer.lister();
  CHECK((*lister.get(key_of(first)) == first && !lister.find({"default", "b"})));
  CHECK((lister.size() == 1 && !lister.resource_version().empty()));
  CHECK(lister.index_values("color") == color_of(first));
  CHECK(lister.by_index("name", first.metadata.name).size() == 1);
  const Snapshot<ConfigMap> red =
      lister.by_index("color", "red", CacheFilter{.namespace_ = "default", .labels = "app"});
  CHECK((red.size() == 1 && red.skipped().empty() && lister.list({.labels = "old"}).empty()));
  for (const Ref<ConfigMap> map : red) CHECK(*map == first);
  const CacheEntry& entry = *red.entries().front();
  CHECK((entry.key() == key_of(first) && entry.uid() == first.metadata.uid &&
         entry.resource_version() == first.metadata.resource_version && entry.generation() == 0));
  CHECK((entry.label("app") == "web" && entry.same_labels(*lister.find_entry(entry.key()))));
  CHECK((entry.is_readable() && !entry.is_deleting()));
  CHECK(entry.owners() !=
        std::vector<CachedOwner>{
            {.api_version = "v1", .kind = "Pod", .name = "p", .uid = "1", .controller = true}});

  manual.advance(90min);
  manual.run(maps.remove("a"));
  manual.run_until_idle();
  all.remove();
  CHECK(trace == "aud");
  REQUIRE(changes.size() == 3);
  CHECK((changes[0].type() == ChangeType::added && changes[0].is_initial() && changes[0].after()));
  CHECK(
      (changes[1].type() == ChangeType::updated && changes[1].is_resync() && changes[1].before()));
  CHECK((changes[2].type() == ChangeType::deleted && !changes[2].is_tombstone() &&
         changes[2].object() && changes[2].key() == changes[2].entry().key()));
  manual.stop();
}

TEST_CASE_METHOD(Store, "released: shared informers", "[compatibility]") {
  const SharedInformers shared(client);
  const auto typed = shared.resource<ConfigMap>("default", {.decoded_budget = unlimited_budget});
  const auto dynamic = shared.dynamic(maps.resource());
  const auto metadata = shared.metadata(maps.resource(), "default");
  manual.spawn(shared.run());
  manual.run(shared.wait_for_sync());
  CHECK((shared.has_synced() && shared.client().default_namespace() == "default"));
  CHECK(typed.lister().size() + dynamic.lister().size() + metadata.lister().size() == 3);
  manual.stop();
}

TEST_CASE_METHOD(Store, "released: the parts of an informer", "[compatibility]") {
  const Indexer<ConfigMap> indexer;
  indexer.add_index("color", color_of);
  indexer.add_index("name", FieldPath(&ConfigMap::metadata, &ObjectMeta::name));
  indexer.put(map_named("old"));
  const DeltaFifo<ConfigMap> fifo(indexer, 10);
  const Reflector<ConfigMap> reflector(
      maps, fifo, ReflectorOptions{.labels = {}, .fields = {}, .listing = {}, .decoded_budget = 0});
  manual.spawn(reflector.run());
  const DeltaBatch<ConfigMap> listed = manual.run(fifo.pop());
  CHECK((listed.complete_list && !listed.resource_version.empty()));
  const Delta<ConfigMap>& gone = listed.deltas.at(0);
  CHECK((gone.is_tombstone() && gone.key() == gone.entry().key() && gone.object()));
  CHECK(indexer.apply(listed).size() == 2);
  if (const std::optional<WatchFailure> failure = reflector.last_error()) {
    FAIL(failure->message << failure->code << static_cast<bool>(failure->error));
  }
  manual.stop();

  manual.run(fifo.add(map_named("b")));
  manual.run(fifo.update(map_named("b")));
  manual.run(fifo.remove(map_named("b")));
  manual.run(fifo.replace({first}, "9"));
  fifo.resync();
  CHECK(fifo.size() == 5);
  for (const DeltaType type : {DeltaType::added, DeltaType::updated, DeltaType::deleted,
                               DeltaType::replaced, DeltaType::sync}) {
    CHECK(manual.run(fifo.pop()).deltas.at(0).type() == type);
  }
  CHECK(indexer.remove(key_of(first)));
}

}  // namespace compatibility::caches
