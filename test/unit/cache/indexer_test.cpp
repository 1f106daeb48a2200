#include <atomic>
#include <kubeloop/api/core/v1.hpp>
#include <kubeloop/cache/delta_fifo.hpp>
#include <kubeloop/client/api_error.hpp>
#include <kubeloop/loop/manual_loop.hpp>
#include <thread>

#include "cache/resource_version.hpp"
#include "support/catch.hpp"
#include "support/recorded_log.hpp"
#include "support/widget_stream.hpp"

namespace kubeloop::indexer_test {
namespace {

using test::keys_in;
using test::Lines;
using test::Widget;
using test::widget_at;

Lines color_of(const Widget& widget) { return {widget.spec.color}; }

Widget placed(const std::string& space, const std::string& name, const std::string& app) {
  return {.metadata = {.name = name, .namespace_ = space, .labels = {{"app", app}, {"z", ""}}},
          .spec = {.color = "red"}};
}

struct Pipe {
  /// Pops one batch into the store, and gives its deltas.
  Lines step() {
    constexpr std::array names{"added", "updated", "deleted", "replaced", "sync"};
    const DeltaBatch<Widget> batch = manual.run(fifo.pop());
    Lines deltas;
    for (const Delta<Widget>& delta : batch.deltas) {
      deltas.push_back(names.at(static_cast<std::size_t>(delta.type())) + (' ' + delta.key().name) +
                       '@' + delta.object()->metadata.resource_version +
                       (delta.is_tombstone() ? " tombstone" : ""));
    }
    changes.clear();
    for (const Change<Widget>& change : store.apply(batch))
      changes.push_back(test::line_of(change));
    return deltas;
  }

  ManualLoop manual;
  Indexer<Widget> store;
  DeltaFifo<Widget> fifo{store};
  Lines changes;
};

TEST_CASE("a lister's get throws where its find gives null", "[cache]") {
  const Indexer<Widget> store;
  store.put(widget_at("a", 1));
  CHECK(store.get({"web", "a"})->spec.color == "red");
  CHECK(store.find({"other", "a"}) == nullptr);
  CHECK_THROWS_WITH(store.get({"web", "b"}), mentions("widgets.test.example.com \"web/b\""));
  try {
    (void)store.get({"web", "b"});
  } catch (const ApiError& error) {
    CHECK(error.is_not_found());
  }
  CHECK(store.remove({"web", "a"}));
  CHECK_FALSE(store.remove({"web", "a"}));
}

TEST_CASE("lists are sorted, and narrowed by namespace and labels", "[cache]") {
  const Indexer<Widget> store;
  store.put(placed("web-2", "a", "shop"));
  store.put(placed("web", "b", "blog"));
  store.put(placed("db", "c", "blog"));
  store.put(placed("web", "a", "shop"));
  store.add_index("color", color_of);

  CHECK(keys_in(store.list()) == Lines{"db/c", "web/a", "web/b", "web-2/a"});
  CHECK(keys_in(store.list({.namespace_ = "web"})) == Lines{"web/a", "web/b"});
  CHECK(keys_in(store.list({.labels = "app=blog"})) == Lines{"db/c", "web/b"});
  CHECK(keys_in(store.list({.namespace_ = "web", .labels = "app!=blog,z,!y"})) == Lines{"web/a"});
  CHECK(store.list({.namespace_ = "we"}).empty());
  CHECK(keys_in(store.by_index("color", "red", {.namespace_ = "web", .labels = "app=blog"})) ==
        Lines{"web/b"});
}

TEST_CASE("a namespace means nothing to the cache of a cluster-scoped kind", "[cache]") {
  const Indexer<api::core::v1::Node> store;
  store.put({.metadata = {.name = "n1"}});
  CHECK(store.find({"web", "n1"}) != nullptr);
  CHECK(store.list({.namespace_ = "web"}).size() == 1);
}

TEST_CASE("a Ref and a Snapshot outlast changes, and the store itself", "[cache]") {
  Ref<Widget> held;
  Snapshot<Widget> snapshot;
  {
    const Indexer<Widget> store;
    store.put(widget_at("a", 1));
    held = store.get({"web", "a"});
    snapshot = store.list();
    store.put(widget_at("a", 2, "blue"));
  }
  CHECK(held->spec.color == "red");
  CHECK((*snapshot.begin())->spec.color == "red");
}

TEST_CASE("an entry has the metadata that controllers filter by", "[cache]") {
  Widget widget = placed("web", "a", "blog");
  widget.metadata.generation = 4;
  widget.metadata.deletion_timestamp.emplace();
  widget.metadata.owner_references = {
      {.kind = "Site", .name = "s", .uid = "u", .api_version = "x/v1", .controller = true}};
  const auto entry = detail::entry_of(widget);
  CHECK(entry->generation() == 4);
  CHECK(entry->is_deleting());
  CHECK(entry->label("app") == "blog");
  CHECK(entry->label("z") == "");
  CHECK_FALSE(entry->label("b"));
  REQUIRE(entry->owners().size() == 1);
  CHECK(entry->owners()[0] == CachedOwner{"x/v1", "Site", "s", "u", true});
  CHECK(entry->same_labels(*detail::entry_of(placed("db", "b", "blog"))));
  CHECK_FALSE(entry->same_labels(*detail::entry_of(placed("web", "a", "shop"))));
}

TEST_CASE("an index follows updates and removals, and runs once for each state", "[cache]") {
  const Indexer<Widget> store;
  int calls = 0;
  store.put(widget_at("a", 1));
  store.add_index("color", [&](const Widget& widget) {
    ++calls;
    return Lines{widget.spec.color, "any", widget.spec.color};
  });
  store.put(widget_at("b", 2));
  store.put(widget_at("a", 3, "blue"));
  CHECK(keys_in(store.by_index("color", "red")) == Lines{"web/b"});
  CHECK(keys_in(store.by_index("color", "any")) == Lines{"web/a", "web/b"});
  store.remove({"web", "b"});
  CHECK(store.index_values("color") == Lines{"any", "blue"});
  CHECK(calls == 3);

  CHECK_THROWS_WITH(store.by_index("size", "1"), mentions("has no index \"size\""));
  CHECK_THROWS_WITH(store.add_index("color", color_of), mentions("already has"));
  CHECK_THROWS_AS(store.add_index("none", nullptr), InvalidArgument);
}

TEST_CASE("an object whose index function throws is stored, and named as skipped", "[cache]") {
  const test::RecordedLog log;
  const Indexer<Widget> store(log.logger());
  store.add_index("tone", [&](const Widget& widget) {
    // An index function holds no lock that readers need.
    (void)store.list();
    return Lines{widget.spec.settings.at("tone")};
  });
  store.put(widget_at("a", 1));
  CHECK(store.find({"web", "a"}) != nullptr);
  CHECK(store.by_index("tone", "dark").skipped().size() == 1);
  CHECK_THAT(log.text(LogLevel::error), mentions("object=web/a"));

  Widget mended = widget_at("a", 2);
  mended.spec.settings["tone"] = "dark";
  store.put(mended);
  CHECK(store.by_index("tone", "dark").size() == 1);
  CHECK(store.by_index("tone", "dark").skipped().empty());
}

TEST_CASE("a reader on another thread sees all of a list or none of it", "[cache]") {
  Pipe pipe;
  std::atomic<bool> done = false;
  std::atomic<int> torn = 0;
  std::thread reader([&] {
    while (!done) {
      const Snapshot<Widget> seen = pipe.store.list();
      const bool whole = seen.size() == 2 && seen.entries()[0]->resource_version() ==
                                                 seen.entries()[1]->resource_version();
      if (!seen.empty() && !whole) ++torn;
    }
  });
  for (int version = 1; version <= 200; ++version) {
    pipe.manual.run(pipe.fifo.replace(
        {widget_at("a", version), widget_at(std::to_string(version), version)}, "1"));
    pipe.step();
  }
  done = true;
  reader.join();
  CHECK(torn == 0);
}

TEST_CASE("a FIFO keeps the order of arrival across keys", "[cache]") {
  Pipe pipe;
  pipe.manual.run(pipe.fifo.add(widget_at("b", 1)));
  pipe.manual.run(pipe.fifo.add(widget_at("a", 2)));
  pipe.manual.run(pipe.fifo.update(widget_at("b", 3)));
  pipe.manual.run(pipe.fifo.remove(widget_at("a", 4)));
  pipe.manual.run(pipe.fifo.remove(widget_at("unknown", 5)));
  CHECK(pipe.step() == Lines{"added b@1"});
  CHECK(pipe.step() == Lines{"added a@2"});
  CHECK(pipe.step() == Lines{"updated b@3"});
  CHECK(pipe.step() == Lines{"deleted a@4"});
  CHECK(pipe.changes == Lines{"deleted a@4"});
  pipe.step();
  CHECK(pipe.changes.empty());
  CHECK(pipe.store.resource_version() == "5");
}

TEST_CASE("a list leaves tombstones for what it lacks, also if that was still queued", "[cache]") {
  Pipe pipe;
  pipe.manual.run(
      pipe.fifo.replace({widget_at("same", 1), widget_at("gone", 2), widget_at("b", 3)}, "3"));
  pipe.manual.run(pipe.fifo.add(widget_at("queued", 4)));
  pipe.manual.run(
      pipe.fifo.replace({widget_at("same", 1), widget_at("new", 7), widget_at("b", 8)}, "9"));
  pipe.step();
  CHECK(pipe.changes == Lines{"added b@3 initial", "added gone@2 initial", "added same@1 initial"});
  pipe.step();
  CHECK(pipe.step() == Lines{"deleted gone@2 tombstone", "deleted queued@4 tombstone",
                             "replaced b@8", "replaced new@7", "replaced same@1"});
  CHECK(pipe.changes == Lines{"deleted gone@2 tombstone", "deleted queued@4 tombstone",
                              "updated b@8", "added new@7"});
  CHECK(pipe.store.resource_version() == "9");
}

TEST_CASE("a resync repeats the newest state, once", "[cache]") {
  Pipe pipe;
  pipe.store.put(widget_at("a", 1));
  pipe.manual.run(pipe.fifo.update(widget_at("a", 2)));
  pipe.fifo.resync();
  pipe.fifo.resync();
  pipe.step();
  CHECK(pipe.step() == Lines{"sync a@2"});
  CHECK(pipe.changes == Lines{"updated a@2 resync"});
  CHECK(pipe.fifo.size() == 0);
  CHECK(pipe.store.resource_version() == "2");
}

TEST_CASE("a full FIFO holds its producer back", "[cache]") {
  Pipe pipe;
  pipe.fifo = DeltaFifo<Widget>(pipe.store, 2);
  pipe.manual.run(pipe.fifo.add(widget_at("a", 1)));
  const TaskHandle producer = pipe.manual.spawn(pipe.fifo.add(widget_at("b", 2)));
  pipe.manual.run_until_idle();
  CHECK_FALSE(producer.done());
  pipe.step();
  pipe.manual.run_until_idle();
  CHECK(producer.done());
  CHECK_THROWS_AS(DeltaFifo<Widget>(pipe.store, 0), InvalidArgument);
}

TEST_CASE("resource versions compare as numbers of any length", "[cache]") {
  using detail::compare_resource_versions;
  CHECK(compare_resource_versions("9", "10") < 0);
  CHECK(compare_resource_versions("99999999999999999999999", "99999999999999999999998") > 0);
  CHECK(compare_resource_versions("12", "12") == 0);
  CHECK(compare_resource_versions("", "1") < 0);
  CHECK(detail::is_ordered_resource_version("10"));
  for (const char* odd : {"", "0", "01", "1a"}) {
    CHECK_FALSE(detail::is_ordered_resource_version(odd));
  }
}

}  // namespace
}  // namespace kubeloop::indexer_test
