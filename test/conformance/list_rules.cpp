// Lists, selectors and paging.
#include "conformance/server.hpp"

namespace kubeloop::conformance::list_rules {
namespace {

void add_labelled(Server& server) {
  server.given("configmaps/a", "metadata: {labels: {colour: red, size: '1'}}");
  server.given("configmaps/b", "metadata: {labels: {colour: blue, size: '5'}}");
  server.given("configmaps/c");
}

std::string page_after(const Document& page) {
  return "configmaps?limit=2&continue=" + page["metadata/continue"].text();
}

RULE("a list is in order of name, whatever the order of creation", "[list]") {
  for (const std::string name : {"b", "c", "a"}) given("configmaps/" + name);
  CHECK(get("configmaps").names() == "[a, b, c]");
}

RULE("an empty list has its kind, a resourceVersion and empty items", "[list]") {
  const Reply list = get("deployments");
  CHECK(list["kind"] == "DeploymentList");
  CHECK(list["apiVersion"] == "apps/v1");
  CHECK(list["items"] == "[]");
  CHECK(std::stoll(list.version()) > 0);
}

RULE("a list is at least as new as the last write, a delete included", "[list]") {
  const auto created = std::stoll(given("configmaps/a").version());
  remove("configmaps/a");
  CHECK(std::stoll(get("configmaps").version()) > created);
}

RULE("only the items of custom lists state their kind", "[list]") {
  given("configmaps/a");
  given("widgets/a");
  CHECK(get("configmaps")["items"].each("kind") == "[null]");
  CHECK(get("widgets")["items"].each("kind") == "[Widget]");
}

RULE("a list with no namespace spans them all", "[list]") {
  const Document labelled = "metadata: {name: a, labels: {rule: $ns}}";
  given("namespaces/$ns-other");
  given("configmaps", labelled);
  given("/api/v1/namespaces/$ns-other/configmaps", labelled);
  CHECK(get("/api/v1/configmaps?labelSelector=rule=$ns").names() == "[a, a]");
}

RULE("a label selector tests equality, with all of its terms", "[selector]") {
  add_labelled(*this);
  CHECK(get("configmaps?labelSelector=colour=red").names() == "[a]");
  CHECK(get("configmaps?labelSelector=colour==blue,size=5").names() == "[b]");
  CHECK(get("configmaps?labelSelector=colour=red,size=5").names() == "[]");
}

RULE("a negative label selector matches objects that lack the label", "[selector]") {
  add_labelled(*this);
  CHECK(get("configmaps?labelSelector=colour!=red").names() == "[b, c]");
  CHECK(get("configmaps?labelSelector=colour notin (red,blue)").names() == "[c]");
}

RULE("a label selector tests membership of a set", "[selector]") {
  add_labelled(*this);
  CHECK(get("configmaps?labelSelector=colour in (red,blue,green)").names() == "[a, b]");
}

RULE("a label selector tests presence and absence", "[selector]") {
  add_labelled(*this);
  CHECK(get("configmaps?labelSelector=colour").names() == "[a, b]");
  CHECK(get("configmaps?labelSelector=!colour").names() == "[c]");
}

RULE("a label selector compares integers", "[selector]") {
  add_labelled(*this);
  CHECK(get("configmaps?labelSelector=size%3E1").names() == "[b]");
  CHECK(get("configmaps?labelSelector=size%3C10").names() == "[a, b]");
}

RULE("a malformed selector is a bad request", "[selector]") {
  CHECK(get("configmaps?labelSelector=colour in red").outcome() == "400 BadRequest");
  CHECK(get("configmaps?fieldSelector=metadata.name").outcome() == "400 BadRequest");
}

RULE("every kind can be selected by name and namespace", "[selector]") {
  add_labelled(*this);
  CHECK(get("configmaps?fieldSelector=metadata.name=b").names() == "[b]");
  CHECK(get("/api/v1/configmaps?fieldSelector=metadata.namespace=$ns,metadata.name!=b").names() ==
        "[a, c]");
}

RULE("some kinds have further selectable fields, where absent is empty", "[selector]") {
  given("pods/a", "spec: {nodeName: node}");
  given("pods/b");
  CHECK(get("pods?fieldSelector=spec.nodeName=node,status.phase=Pending").names() == "[a]");
  CHECK(get("pods?fieldSelector=spec.nodeName=").names() == "[b]");
}

RULE("a field that is not selectable is a bad request", "[selector]") {
  CHECK(get("deployments?fieldSelector=spec.replicas=1").outcome() == "400 BadRequest");
}

RULE("a CRD can declare selectable fields", "[selector][recent]") {
  given("widgets/a", "spec: {colour: red}");
  given("widgets/b", "spec: {colour: blue}");
  CHECK(get("widgets?fieldSelector=spec.colour=blue").names() == "[b]");
  CHECK(get("widgets?fieldSelector=spec.note=a").outcome() == "400 BadRequest");
}

RULE("a limit gives pages, and the last has no continue token", "[paging]") {
  add_labelled(*this);
  const Reply first = get("configmaps?limit=2");
  CHECK(first.names() == "[a, b]");
  const Reply last = get(page_after(first));
  CHECK(last.names() == "[c]");
  CHECK_FALSE(last.has("metadata/continue"));
}

RULE("a page counts the remaining items unless there is a selector", "[paging]") {
  add_labelled(*this);
  CHECK(get("configmaps?limit=1")["metadata/remainingItemCount"] == "2");
  CHECK_FALSE(get("configmaps?limit=1&labelSelector=colour").has("metadata/remainingItemCount"));
}

RULE("a limit counts the items that match", "[paging]") {
  add_labelled(*this);
  CHECK(get("configmaps?limit=2&labelSelector=colour!=red").names() == "[b, c]");
}

RULE("all pages show the moment of the first", "[paging]") {
  add_labelled(*this);
  given("configmaps/d", "data: {k: old}");
  const Reply first = get("configmaps?limit=2");
  remove("configmaps/c");
  given("configmaps/bb");
  merge("configmaps/d", "data: {k: new}");
  const Reply second = get(page_after(first));
  CHECK(second.names() == "[c, d]");
  CHECK(second["items/1/data/k"] == "old");
  CHECK(second.version() == first.version());
}

RULE("a malformed continue token is a bad request", "[paging]") {
  CHECK(get("configmaps?limit=2&continue=nonsense").outcome() == "400 BadRequest");
}

RULE("a continue token takes no resourceVersion", "[paging]") {
  add_labelled(*this);
  const Reply first = get("configmaps?limit=2");
  CHECK(get(page_after(first) + "&resourceVersion=" + first.version()).outcome() ==
        "400 BadRequest");
}

RULE("a compacted continue token is 410, with one that goes on from the present", "[paging]") {
  add_labelled(*this);
  const Reply first = get("configmaps?limit=2");
  given("configmaps/d");
  compact();
  const Reply expired = get(page_after(first));
  CHECK(expired.outcome() == "410 Expired");
  CHECK(get(page_after(expired)).names() == "[c, d]");
}

RULE("an exact resourceVersion lists the past", "[list]") {
  const std::string then = given("configmaps/a").version();
  given("configmaps/b");
  remove("configmaps/a");
  const Reply past = get("configmaps?resourceVersionMatch=Exact&resourceVersion=" + then);
  CHECK(past.names() == "[a]");
  CHECK(past.version() == then);
}

RULE("a compacted moment cannot be listed exactly, but serves as a lower bound", "[list]") {
  const std::string then = given("configmaps/a").version();
  compact();
  CHECK(get("configmaps?resourceVersionMatch=Exact&resourceVersion=" + then).outcome() ==
        "410 Expired");
  CHECK(get("configmaps?resourceVersionMatch=NotOlderThan&resourceVersion=" + then).names() ==
        "[a]");
}

RULE("a resourceVersion from the future is a timeout that says so", "[list]") {
  const Reply reply = get("configmaps?resourceVersion=999999999");
  CHECK(reply.outcome() == "504 Timeout");
  CHECK(reply["details/causes/0/reason"] == "ResourceVersionTooLarge");
}

RULE("resourceVersionMatch needs a resourceVersion", "[list]") {
  CHECK(get("configmaps?resourceVersionMatch=Exact").invalid() == "resourceVersionMatch");
}

}  // namespace
}  // namespace kubeloop::conformance::list_rules
