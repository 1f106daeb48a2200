#include <kubeloop/cache/shared_informers.hpp>
#include <kubeloop/loop/manual_loop.hpp>

#include "support/catch.hpp"
#include "support/recorded_log.hpp"
#include "support/widget_stream.hpp"
#include "unit/cache/open_streams.hpp"

namespace kubeloop::informer_test {
namespace {

using namespace std::chrono_literals;
using test::bookmark_event;
using test::keys_in;
using test::Lines;
using test::OpenStreams;
using test::watch_event;
using test::Widget;
using test::widget_at;

struct Rig {
  ~Rig() { manual.stop(); }

  void start() {
    manual.spawn(shared.run());
    manual.run_until_idle();
  }
  void send(const std::string& bytes, std::size_t stream = 0) {
    manual.run(server->streams.at(stream)->send(bytes));
    manual.run_until_idle();
  }
  void sync_a_and_b() {
    start();
    send(watch_event("ADDED", widget_at("b", 2)) + watch_event("ADDED", widget_at("a", 1)) +
         bookmark_event(2, true));
  }

  ManualLoop manual;
  test::RecordedLog log;
  std::shared_ptr<OpenStreams> server = std::make_shared<OpenStreams>();
  SharedInformers shared{Client(manual.loop(), server, {.log = log.logger()})};
  Informer<Widget> informer = shared.resource<Widget>("web");
};

Informer<Widget>::Handler record_in(Lines& lines) {
  return [&lines](const Change<Widget>& change) { lines.push_back(test::line_of(change)); };
}

TEST_CASE("each handler gets its kind of change, after the cache has it", "[cache]") {
  Rig rig;
  Lines seen;
  const auto adds = rig.informer.on_add([&](const Change<Widget>& change) {
    CHECK(change.before() == nullptr);
    CHECK(rig.informer.lister().size() == 2);
    CHECK_FALSE(rig.informer.has_synced());
    seen.push_back("add " + change.object()->metadata.name);
  });
  const auto updates = rig.informer.on_update([&](const Change<Widget>& change) {
    seen.push_back(change.before()->spec.color + " to " + change.after()->spec.color);
  });
  const auto deletes = rig.informer.on_delete([&](const Change<Widget>& change) {
    CHECK(change.after() == nullptr);
    CHECK(rig.informer.lister().find(change.key()) == nullptr);
    seen.push_back("delete " + change.object()->spec.color);
  });
  rig.sync_a_and_b();
  CHECK(rig.informer.has_synced());
  rig.send(watch_event("MODIFIED", widget_at("a", 3, "blue")) + bookmark_event(4) +
           watch_event("DELETED", widget_at("b", 5, "final")));
  CHECK(seen == Lines{"add a", "add b", "red to blue", "delete final"});
}

TEST_CASE("a handler that is added at any moment hears of each object once", "[cache]") {
  Rig rig;
  Lines late;
  Lines midway;
  HandlerRegistration added_midway;
  HandlerRegistration once;
  once = rig.informer.on_add([&](const Change<Widget>&) {
    added_midway = rig.informer.on_change(record_in(midway));
    once.remove();
  });
  rig.sync_a_and_b();
  const auto added_late = rig.informer.on_change(record_in(late));
  rig.send(watch_event("ADDED", widget_at("c", 3)));
  CHECK(late == Lines{"added a@1 initial", "added b@2 initial", "added c@3"});
  CHECK(midway == late);
}

Task<> note_sync(Informer<Widget> informer, Lines& lines) {
  co_await informer.wait_for_sync();
  lines.emplace_back("synced");
}

TEST_CASE("a wait for sync ends between the first list and the next change", "[cache]") {
  Rig rig;
  Lines seen;
  const auto handler = rig.informer.on_change(record_in(seen));
  rig.manual.spawn(note_sync(rig.informer, seen));
  rig.start();
  rig.send(watch_event("ADDED", widget_at("a", 1)) + bookmark_event(1, true) +
           watch_event("ADDED", widget_at("b", 2)));
  CHECK(seen == Lines{"added a@1 initial", "synced", "added b@2"});
}

TEST_CASE("a handler ends with its registration", "[cache]") {
  Rig rig;
  Lines seen;
  {
    const auto registration = rig.informer.on_change(record_in(seen));
    rig.sync_a_and_b();
  }
  rig.send(watch_event("ADDED", widget_at("c", 3)));
  CHECK(seen.size() == 2);
  CHECK_THROWS_AS(rig.informer.on_change(nullptr), InvalidArgument);
}

TEST_CASE("a handler that throws stops nothing, and cannot flood the log", "[cache]") {
  Rig rig;
  Lines seen;
  const auto bad = rig.informer.on_change([](const Change<Widget>&) { throw Error("broken"); });
  const auto good = rig.informer.on_change(record_in(seen));
  rig.sync_a_and_b();
  for (int version = 3; version <= 100; ++version) {
    rig.send(watch_event("MODIFIED", widget_at("a", version)));
  }
  CHECK(seen.size() == 100);
  CHECK_THAT(rig.log.text(LogLevel::error), mentions("object=web/b error=broken"));
  CHECK(std::ranges::count(rig.log.text(LogLevel::error), '\n') == 13);
}

TEST_CASE("other tasks get their turn while a long list is handled", "[cache]") {
  Rig rig;
  Lines seen;
  const auto handler = rig.informer.on_add([&](const Change<Widget>& change) {
    seen.push_back(change.key().name);
    rig.manual.loop().post([&seen] { seen.emplace_back("other"); });
  });
  rig.sync_a_and_b();
  CHECK(seen == Lines{"a", "other", "b", "other"});
}

TEST_CASE("an object with a wrong type is reported, and is never taken for deleted", "[cache]") {
  Rig rig;
  Lines seen;
  const Lister<Widget> lister = rig.informer.lister();
  const auto handler = rig.informer.on_change(record_in(seen));
  rig.informer.add_index("color", [](const Widget& widget) { return Lines{widget.spec.color}; });
  rig.start();
  rig.send(watch_event("ADDED", test::misfit_widget("a", 1)) +
           watch_event("ADDED", widget_at("b", 2)) + watch_event("ADDED", widget_at("c", 3)) +
           bookmark_event(3, true) + watch_event("MODIFIED", test::misfit_widget("c", 4)));

  CHECK(seen ==
        Lines{"added a@1 initial", "added b@2 initial", "added c@3 initial", "updated c@4"});
  CHECK_THROWS_AS(lister.find({"web", "a"}), DecodeError);
  CHECK_THROWS_WITH(lister.get({"web", "c"}), mentions("spec.size"));
  CHECK_FALSE(lister.find_entry({"web", "c"})->is_readable());
  for (const Snapshot<Widget>& snapshot : {lister.list(), lister.by_index("color", "red")}) {
    CHECK(keys_in(snapshot) == Lines{"web/b"});
    CHECK(
        std::ranges::equal(snapshot.skipped(), std::vector<ObjectKey>{{"web", "a"}, {"web", "c"}}));
  }
  CHECK(rig.informer.decode_failures() == 2);
  CHECK_THAT(rig.log.text(LogLevel::warning), mentions("object=web/a"));
  CHECK_FALSE(rig.informer.last_error());

  rig.send(watch_event("MODIFIED", widget_at("a", 5)) +
           watch_event("DELETED", test::misfit_widget("c", 6)));
  CHECK(keys_in(lister.by_index("color", "red")) == Lines{"web/a", "web/b"});
  CHECK(lister.by_index("color", "red").skipped().empty());
}

TEST_CASE("a relist mends an object that could not be read at the same version", "[cache]") {
  Rig rig;
  rig.start();
  rig.send(watch_event("ADDED", test::misfit_widget("a", 1)) + bookmark_event(1, true));
  REQUIRE_THROWS_AS(rig.informer.lister().get({"web", "a"}), DecodeError);
  rig.send(watch_event("ERROR", parse_json(R"({"kind":"Status","code":410,"reason":"Expired"})")));
  rig.manual.advance(3s);
  rig.send(watch_event("ADDED", widget_at("a", 1)) + bookmark_event(1, true), 1);
  CHECK(rig.informer.lister().get({"web", "a"})->metadata.resource_version == "1");
}

TEST_CASE("a resync comes at the shortest period asked for, and asks no server", "[cache]") {
  Rig rig;
  Lines seen;
  const auto handler = rig.informer.on_update(record_in(seen));
  rig.sync_a_and_b();
  rig.manual.advance(1min);
  CHECK(seen.empty());

  (void)rig.shared.resource<Widget>("web", {.resync = 30s});
  (void)rig.shared.resource<Widget>("web", {.resync = 1h});
  rig.manual.advance(61s);
  CHECK(seen == Lines{"updated a@1 resync", "updated b@2 resync", "updated a@1 resync",
                      "updated b@2 resync"});
  CHECK(rig.server->streams.size() == 1);
  CHECK_THROWS_WITH(rig.shared.resource<Widget>("db", {.resync = 1ms}),
                    mentions("at least a second"));
}

TEST_CASE("an informer is current while it watches and has handled all", "[cache]") {
  Rig rig;
  const detail::InformerCore& core = *rig.informer.detail_core();
  const auto handler =
      rig.informer.on_change([&](const Change<Widget>&) { CHECK_FALSE(core.is_current()); });
  CHECK_FALSE(core.is_current());
  rig.sync_a_and_b();
  CHECK(core.is_current());
  rig.send(watch_event("ADDED", widget_at("c", 3)));
  CHECK(core.is_current());
  rig.send(watch_event("ERROR", to_json(Status{.reason = "Expired", .code = 410})));
  CHECK_FALSE(core.is_current());
  CHECK(core.has_synced());
}

TEST_CASE("an informer that was cancelled keeps its objects, and says that it stopped", "[cache]") {
  Rig rig;
  rig.sync_a_and_b();
  CHECK_FALSE(rig.informer.last_error());
  rig.manual.stop();
  CHECK_FALSE(rig.informer.detail_core()->is_current());
  CHECK_THAT(rig.informer.last_error().value().message, mentions("was stopped"));
  CHECK(rig.informer.lister().size() == 2);
}

TEST_CASE("a bookmark is progress, though no handler hears of it", "[cache]") {
  Rig rig;
  rig.sync_a_and_b();
  const TaskHandle waiting = rig.manual.spawn(rig.informer.detail_core()->wait_for_progress());
  rig.manual.run_until_idle();
  CHECK_FALSE(waiting.done());
  rig.send(bookmark_event(7));
  CHECK(waiting.done());
  CHECK(rig.informer.lister().resource_version() == "7");
}

TEST_CASE("there is one shared informer for each view", "[cache]") {
  const Rig rig;
  const ApiResource widgets = resource_of<Widget>();
  for (int round = 0; round < 2; ++round) {
    CHECK(rig.shared.resource<Widget>("web").detail_core() == rig.informer.detail_core());
    (void)rig.shared.resource<Widget>();
    (void)rig.shared.resource<Widget>("web", {.labels = round == 0 ? "a,b" : "b, a"});
    (void)rig.shared.resource<Widget>("web", {.fields = "metadata.name=a"});
    (void)rig.shared.dynamic(widgets, "web");
    (void)rig.shared.metadata(widgets, "web");
    CHECK(rig.shared.detail_cores().size() == 6);
  }
}

TEST_CASE("an informer that is asked for later is run, and waited for", "[cache]") {
  Rig rig;
  rig.start();
  const TaskHandle waiting = rig.manual.spawn(rig.shared.wait_for_sync());
  rig.manual.run_until_idle();
  const auto later = rig.shared.dynamic(resource_of<Widget>());
  rig.send(bookmark_event(1, true));
  CHECK_FALSE(waiting.done());
  CHECK_FALSE(rig.shared.has_synced());
  rig.send(watch_event("ADDED", widget_at("a", 1)) + bookmark_event(1, true), 1);
  CHECK(waiting.done());
  CHECK(*later.lister().get({"web", "a"})->find({"spec", "color"}) == "red");
  CHECK_THROWS_WITH(rig.manual.run(later.run()), mentions("already run"));
}

TEST_CASE("an informer's task keeps it alive, and a lister keeps its contents", "[cache]") {
  Rig rig;
  std::optional<Informer<Widget>> own(std::in_place, rig.shared.client().resource<Widget>());
  const Lister<Widget> lister = own.value().lister();
  Task<> running = own.value().run();
  own.reset();
  rig.manual.spawn(std::move(running));
  rig.manual.run_until_idle();
  rig.send(watch_event("ADDED", widget_at("a", 1)) + bookmark_event(1, true));
  rig.manual.stop();
  CHECK(keys_in(lister.list()) == Lines{"web/a"});
}

}  // namespace
}  // namespace kubeloop::informer_test
