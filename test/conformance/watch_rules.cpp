// Watches, bookmarks and watch-lists.
#include "conformance/server.hpp"

namespace kubeloop::conformance::watch_rules {
namespace {

constexpr const char* watch_list =
    "configmaps?sendInitialEvents=true&resourceVersionMatch=NotOlderThan&allowWatchBookmarks=true";

/// Watches ConfigMaps from the present on.
Stream watch_changes(Server& server, const std::string& more = "") {
  return server.watch("configmaps?resourceVersion=" + server.get("configmaps").version() + more);
}

/// A short watch that no object matches. Unlike ConfigMaps, Secrets come from the real server's
/// watch cache, which is what sends bookmarks.
Stream watch_no_secrets(Server& server, const std::string& more = "") {
  const std::string now = server.given("secrets", "metadata: {generateName: start-}").version();
  return server.watch("secrets?labelSelector=none&timeoutSeconds=4&resourceVersion=" + now + more);
}

RULE("a watch reports each write in order, with the object that it gave", "[watch]") {
  Stream stream = watch_changes(*this);
  const Document made = given("configmaps/a");
  const Reply changed = merge("configmaps/a", "data: {k: v}");
  remove("configmaps/a");
  CHECK(stream.event() == Document("type: ADDED").with("object", made));
  CHECK(stream.event() == Document("type: MODIFIED").with("object", changed));
  CHECK(stream.next() == "DELETED a");
}

RULE("a DELETED event has the last state under a new resourceVersion", "[watch]") {
  const Document old = given("configmaps/a", "data: {k: v}");
  Stream stream = watch_changes(*this);
  remove("configmaps/a");
  const Document last = stream.event()["object"];
  CHECK(last["data/k"] == "v");
  CHECK(std::stoll(last.version()) > std::stoll(old.version()));
}

RULE("a watch with no resourceVersion starts with the present objects as ADDED", "[watch]") {
  given("configmaps/a");
  merge("configmaps/a", "data: {k: v}");
  Stream stream = watch("configmaps");
  const Document first = stream.event();
  CHECK(first["type"] == "ADDED");
  CHECK(first["object/data/k"] == "v");
  given("configmaps/b");
  CHECK(stream.next() == "ADDED b");
}

RULE("a watch from a resourceVersion replays all that came after it", "[watch]") {
  const std::string then = given("secrets/a").version();
  given("secrets/b");
  remove("secrets/b");
  merge("secrets/a", "metadata: {labels: {k: v}}");
  Stream stream = watch("secrets?resourceVersion=" + then);
  for (const char* expected : {"ADDED b", "DELETED b", "MODIFIED a"})
    CHECK(stream.next() == expected);
}

RULE("writes that store nothing make no event", "[watch]") {
  const Document old = given("configmaps/a");
  Stream stream = watch_changes(*this);
  update("configmaps/a", old);
  create("configmaps/dry?dryRun=All");
  create("configmaps/Invalid");
  given("configmaps/b");
  CHECK(stream.next() == "ADDED b");
}

RULE("a watch sees only its own namespace and resource", "[watch]") {
  given("namespaces/$ns-other");
  Stream stream = watch_changes(*this);
  given("/api/v1/namespaces/$ns-other/configmaps", "metadata: {name: elsewhere}");
  given("secrets/secret");
  given("configmaps/here");
  CHECK(stream.next() == "ADDED here");
}

RULE("an object that enters a watch's selector is ADDED", "[watch]") {
  Stream stream = watch_changes(*this, "&labelSelector=k=v");
  given("configmaps/a");
  const Reply labelled = merge("configmaps/a", "metadata: {labels: {k: v}}");
  CHECK(stream.event() == Document("type: ADDED").with("object", labelled));
}

RULE("an object that leaves a watch's selector is DELETED, as it last matched", "[watch]") {
  given("configmaps/a", "metadata: {labels: {k: v}}");
  Stream stream = watch_changes(*this, "&labelSelector=k=v");
  const Reply changed = merge("configmaps/a", "metadata: {labels: {k: other}}");
  const Document event = stream.event();
  CHECK(event["type"] == "DELETED");
  CHECK(event["object/metadata/labels/k"] == "v");
  CHECK(event["object"].version() == changed.version());
}

RULE("a watch can follow one name", "[watch]") {
  Stream stream = watch_changes(*this, "&fieldSelector=metadata.name=b");
  given("configmaps/a");
  given("configmaps/b");
  CHECK(stream.next() == "ADDED b");
}

RULE("removing the last finalizer is one DELETED event, which still shows it", "[watch]") {
  given("configmaps/a", "metadata: {finalizers: [example.com/hold]}");
  Stream stream = watch_changes(*this);
  remove("configmaps/a");
  merge("configmaps/a", "metadata: {finalizers: null}");
  CHECK(stream.next() == "MODIFIED a");
  const Document last = stream.event();
  CHECK(last["type"] == "DELETED");
  CHECK(last["object/metadata/finalizers"] == "[example.com/hold]");
}

RULE("a watch ends cleanly after timeoutSeconds", "[watch]") {
  CHECK(watch_changes(*this, "&timeoutSeconds=1").next() == "end");
}

RULE("a watch from a compacted resourceVersion gets 410 as an event, and ends", "[watch]") {
  const std::string then = given("configmaps/a").version();
  given("configmaps/b");
  compact();
  Stream stream = watch("configmaps?resourceVersion=" + then);
  const Document event = stream.event();
  CHECK(event["type"] == "ERROR");
  CHECK(event["object/kind"] == "Status");
  CHECK(event["object/code"] == "410");
  CHECK(event["object/reason"] == "Expired");
  CHECK(stream.next() == "end");
}

RULE("compaction does not disturb a watch that has caught up", "[watch]") {
  Stream stream = watch_changes(*this);
  given("configmaps/a");
  CHECK(stream.next() == "ADDED a");
  compact();
  given("configmaps/b");
  CHECK(stream.next() == "ADDED b");
}

RULE("before it times out, a watch that allows bookmarks learns how far it has come", "[watch]") {
  std::string unseen;
  Document event;
  // A busy server can miss the moment, so it gets more chances.
  REQUIRE(eventually([&] {
    Stream stream = watch_no_secrets(*this, "&allowWatchBookmarks=true");
    unseen = given("secrets", "metadata: {generateName: unseen-}").version();
    event = stream.event();
    return event.has("type") && std::stoll(event["object"].version()) >= std::stoll(unseen);
  }));
  CHECK(event["type"] == "BOOKMARK");
  CHECK(event["object/kind"] == "Secret");
  CHECK_FALSE(event.has("object/metadata/name"));
}

RULE("a watch that does not allow bookmarks gets none", "[watch]") {
  Stream stream = watch_no_secrets(*this);
  given("secrets/unseen");
  CHECK(stream.next() == "end");
}

RULE("a watch-list sends the present objects, a marked bookmark, and then changes",
     "[watch][recent]") {
  const std::string newest = given("configmaps/a").version();
  Stream stream = watch(watch_list);
  CHECK(stream.next() == "ADDED a");
  const Document end = stream.event();
  CHECK(end["type"] == "BOOKMARK");
  CHECK(end["object/metadata/annotations/k8s.io~1initial-events-end"] == "'true'");
  CHECK(std::stoll(end["object"].version()) >= std::stoll(newest));
  given("configmaps/b");
  CHECK(stream.next() == "ADDED b");
}

RULE("a watch-list from a resourceVersion sends the present, not the history", "[watch][recent]") {
  const std::string then = given("configmaps/a").version();
  given("configmaps/b");
  remove("configmaps/a");
  Stream stream = watch(watch_list + ("&resourceVersion=" + then));
  CHECK(stream.next() == "ADDED b");
  CHECK(stream.next() == "BOOKMARK");
}

RULE("a watch-list needs resourceVersionMatch", "[watch][recent]") {
  CHECK(get("configmaps?watch=true&sendInitialEvents=true&allowWatchBookmarks=true").invalid() ==
        "resourceVersionMatch");
}

RULE("a plain list takes no sendInitialEvents", "[watch]") {
  CHECK(get("configmaps?sendInitialEvents=true").invalid() == "sendInitialEvents");
}

}  // namespace
}  // namespace kubeloop::conformance::watch_rules
