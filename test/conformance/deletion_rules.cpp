// Finalizers, garbage collection and namespaces.
#include "conformance/server.hpp"

namespace kubeloop::conformance::deletion_rules {
namespace {

constexpr const char* held = "metadata: {finalizers: [example.com/hold]}";
constexpr const char* released = "metadata: {finalizers: null}";

RULE("delete only marks an object that has a finalizer", "[deletion]") {
  const Document old = given("configmaps/a", held);
  const Reply reply = remove("configmaps/a");
  CHECK(reply.outcome() == "200");
  CHECK(reply.has("metadata/deletionTimestamp"));
  CHECK(reply["metadata/deletionGracePeriodSeconds"] == "0");
  CHECK(reply.version() != old.version());
  CHECK(get("configmaps/a").json() == reply.json());
}

RULE("marking an object for deletion raises its generation", "[deletion]") {
  given("widgets/a", held);
  CHECK(remove("widgets/a")["metadata/generation"] == "2");
}

RULE("a second delete changes nothing", "[deletion]") {
  given("configmaps/a", held);
  const Reply first = remove("configmaps/a");
  CHECK(remove("configmaps/a").json() == first.json());
}

RULE("a marked object goes with its last finalizer and no sooner", "[deletion]") {
  given("configmaps/a", "metadata: {finalizers: [example.com/one, example.com/two]}");
  remove("configmaps/a");
  merge("configmaps/a", "metadata: {finalizers: [example.com/two]}");
  CHECK(exists("configmaps/a"));
  merge("configmaps/a", released);
  CHECK_FALSE(exists("configmaps/a"));
}

RULE("removing the last finalizer answers with the old resourceVersion", "[deletion]") {
  given("configmaps/a", held);
  const Reply marked = remove("configmaps/a");
  CHECK(merge("configmaps/a", released).version() == marked.version());
}

RULE("removing a finalizer deletes nothing that was not marked", "[deletion]") {
  given("configmaps/a", held);
  CHECK(merge("configmaps/a", released).outcome() == "200");
  CHECK(exists("configmaps/a"));
}

RULE("a marked object takes no new finalizer", "[deletion]") {
  given("configmaps/a", held);
  remove("configmaps/a");
  CHECK(merge("configmaps/a", "metadata: {finalizers: [example.com/hold, example.com/new]}")
            .invalid() == "metadata.finalizers");
}

RULE("a marked object can be changed but not unmarked", "[deletion]") {
  given("configmaps/a", held);
  remove("configmaps/a");
  const Reply reply = merge("configmaps/a", "{metadata: {deletionTimestamp: null}, data: {k: v}}");
  CHECK(reply["data/k"] == "v");
  CHECK(reply.has("metadata/deletionTimestamp"));
}

RULE("a marked object keeps its name taken", "[deletion]") {
  given("configmaps/a", held);
  remove("configmaps/a");
  const Reply reply = create("configmaps/a");
  CHECK(reply.outcome() == "409 AlreadyExists");
  CHECK_THAT(reply.message(), mentions("object is being deleted"));
}

RULE("deleting a collection respects finalizers", "[deletion]") {
  given("configmaps/a", held);
  given("configmaps/b");
  remove("configmaps");
  CHECK(get("configmaps").names() == "[a]");
  CHECK(get("configmaps/a").has("metadata/deletionTimestamp"));
}

RULE("by default an owner goes at once, and its descendants follow", "[deletion]") {
  const Document child = given("secrets/child", owned_by({given("widgets/owner")}));
  given("configmaps/grandchild", owned_by({child}));
  remove("widgets/owner");
  CHECK_FALSE(exists("widgets/owner"));
  CHECK(vanishes("secrets/child"));
  CHECK(vanishes("configmaps/grandchild"));
}

RULE("a dependent lives while one owner does, and loses its references to the others",
     "[deletion]") {
  given("configmaps/child", owned_by({given("configmaps/a"), given("configmaps/b")}));
  remove("configmaps/a");
  CHECK(eventually(
      [&] { return get("configmaps/child")["metadata/ownerReferences"].each("name") == "[b]"; }));
  remove("configmaps/b");
  CHECK(vanishes("configmaps/child"));
}

RULE("an object made for an owner that is already gone is collected", "[deletion]") {
  const Document owner = given("configmaps/owner");
  remove("configmaps/owner");
  given("configmaps/child", owned_by({owner}));
  CHECK(vanishes("configmaps/child"));
}

RULE("an owner is known by its UID, not its name", "[deletion]") {
  given("configmaps/child", owned_by({given("configmaps/owner").with("metadata: {uid: earlier}")}));
  CHECK(vanishes("configmaps/child"));
}

RULE("an owner in another namespace counts as absent", "[deletion]") {
  given("namespaces/$ns-other");
  const Document owner =
      given("/api/v1/namespaces/$ns-other/configmaps", "metadata: {name: owner}");
  given("configmaps/child", owned_by({owner}));
  CHECK(vanishes("configmaps/child"));
}

RULE("a cluster-scoped object can own namespaced ones", "[deletion]") {
  given("configmaps/child", owned_by({given("clusterroles/$ns")}));
  await_collector();
  CHECK(exists("configmaps/child"));
  remove("clusterroles/$ns");
  CHECK(vanishes("configmaps/child"));
}

RULE("the collector respects a dependent's finalizer", "[deletion]") {
  given("configmaps/child", owned_by({given("configmaps/owner")}).with(held));
  remove("configmaps/owner");
  CHECK(eventually([&] { return get("configmaps/child").has("metadata/deletionTimestamp"); }));
}

RULE("dependents stay while a finalizer holds their owner", "[deletion]") {
  given("configmaps/child", owned_by({given("configmaps/owner", held)}));
  remove("configmaps/owner");
  await_collector();
  CHECK(exists("configmaps/child"));
  merge("configmaps/owner", released);
  CHECK(vanishes("configmaps/child"));
}

RULE("in the foreground an owner waits for the dependents that block it", "[deletion]") {
  given("configmaps/child",
        owned_by({given("configmaps/owner")}, "blockOwnerDeletion: true").with(held));
  CHECK(remove("configmaps/owner", "propagationPolicy: Foreground")["metadata/finalizers"] ==
        "[foregroundDeletion]");
  CHECK(eventually([&] { return get("configmaps/child").has("metadata/deletionTimestamp"); }));
  await_collector();
  CHECK(exists("configmaps/owner"));
  merge("configmaps/child", released);
  CHECK(vanishes("configmaps/owner"));
}

RULE("in the foreground an owner does not wait for other dependents", "[deletion]") {
  given("configmaps/child", owned_by({given("configmaps/owner")}).with(held));
  remove("configmaps/owner", "propagationPolicy: Foreground");
  CHECK(vanishes("configmaps/owner"));
  CHECK(eventually([&] { return get("configmaps/child").has("metadata/deletionTimestamp"); }));
}

RULE("foreground deletion reaches down through the generations", "[deletion]") {
  const Document child =
      given("configmaps/child", owned_by({given("configmaps/owner")}, "blockOwnerDeletion: true"));
  given("configmaps/grandchild", owned_by({child}, "blockOwnerDeletion: true").with(held));
  remove("configmaps/owner", "propagationPolicy: Foreground");
  CHECK(eventually([&] { return get("configmaps/grandchild").has("metadata/deletionTimestamp"); }));
  CHECK(get("configmaps/child")["metadata/finalizers"] == "[foregroundDeletion]");
  merge("configmaps/grandchild", released);
  CHECK(vanishes("configmaps/owner"));
}

RULE("orphaning removes the owner and the references to it", "[deletion]") {
  given("configmaps/child", owned_by({given("configmaps/owner")}));
  CHECK(remove("configmaps/owner", "propagationPolicy: Orphan")["metadata/finalizers"] ==
        "[orphan]");
  CHECK(vanishes("configmaps/owner"));
  await_collector();
  CHECK(exists("configmaps/child"));
  CHECK_FALSE(get("configmaps/child").has("metadata/ownerReferences"));
}

RULE("a Job orphans its dependents unless told otherwise", "[deletion]") {
  given("jobs/a");
  given("jobs/b");
  CHECK(remove("jobs/a")["metadata/finalizers"] == "[orphan]");
  remove("jobs/b?propagationPolicy=Background");
  CHECK_FALSE(exists("jobs/b"));
}

RULE("an unknown propagation policy is refused", "[deletion]") {
  given("configmaps/a");
  CHECK(remove("configmaps/a", "propagationPolicy: Sideways").invalid() == "propagationPolicy");
}

RULE("a new cluster has the standard namespaces", "[namespace]") {
  for (const std::string name : {"default", "kube-system", "kube-public", "kube-node-lease"}) {
    CHECK(exists("namespaces/" + name));
  }
}

RULE("a new namespace is active, labelled with its name, and has a finalizer in its spec",
     "[namespace]") {
  const Reply made = get("namespaces/$ns");
  CHECK(made["status/phase"] == "Active");
  CHECK(made["metadata/labels/kubernetes.io~1metadata.name"].text() == space());
  CHECK(made["spec/finalizers"] == "[kubernetes]");
}

RULE("a namespace's name is one DNS label", "[namespace]") {
  CHECK(create("namespaces/a.b").invalid() == "metadata.name");
}

RULE("nothing can be created in a namespace that does not exist", "[namespace]") {
  const Reply reply = create("/api/v1/namespaces/absent/configmaps", "metadata: {name: a}");
  CHECK(reply.outcome() == "404 NotFound");
  CHECK(reply.message() == R"(namespaces "absent" not found)");
}

RULE("a list in a namespace that does not exist is empty", "[namespace]") {
  CHECK(get("/api/v1/namespaces/absent/configmaps")["items"] == "[]");
}

RULE("namespaces keep objects of one name apart", "[namespace]") {
  given("namespaces/$ns-other");
  given("configmaps/a", "data: {k: here}");
  given("/api/v1/namespaces/$ns-other/configmaps", "{metadata: {name: a}, data: {k: there}}");
  CHECK(get("configmaps")["items"].each("data/k") == "[here]");
}

RULE("the default namespace cannot be deleted", "[namespace]") {
  CHECK(remove("namespaces/default").outcome() == "403 Forbidden");
}

RULE("a terminating namespace takes no new object", "[namespace]") {
  given("configmaps/a", held);
  CHECK(remove("namespaces/$ns")["status/phase"] == "Terminating");
  // Admission learns of the namespace through a cache.
  CHECK(eventually([&] { return create("configmaps/b?dryRun=All").code == 403; }));
  CHECK(create("configmaps/b")["details/causes/0/reason"] == "NamespaceTerminating");
}

RULE("a deleted namespace is emptied, waits for finalizers, and then goes", "[namespace]") {
  given("configmaps/a", held);
  given("deployments/a");
  given("widgets/a");
  remove("namespaces/$ns");
  CHECK(vanishes("deployments/a"));
  CHECK(vanishes("widgets/a"));
  CHECK(eventually([&] { return get("configmaps/a").has("metadata/deletionTimestamp"); }));
  CHECK(exists("namespaces/$ns"));
  merge("configmaps/a", released);
  CHECK(vanishes("namespaces/$ns"));
}

}  // namespace
}  // namespace kubeloop::conformance::deletion_rules
