// Written against the first release, and NEVER EDITED to follow the API. If it stops compiling or
// passing, so do users' programs: change the library. What a later release adds goes in a new file.
#include <kubeloop/api/apps/v1.hpp>
#include <kubeloop/api/policy/v1.hpp>
#include <kubeloop/client/api_error.hpp>
#include <kubeloop/client/apply_manifest.hpp>
#include <kubeloop/client/client.hpp>
#include <kubeloop/client/discovery.hpp>
#include <kubeloop/client/openapi.hpp>
#include <kubeloop/client/patch.hpp>
#include <kubeloop/client/request_options.hpp>
#include <kubeloop/client/resource_client.hpp>
#include <kubeloop/client/rest_client.hpp>
#include <kubeloop/client/rest_mapper.hpp>
#include <kubeloop/client/rest_request.hpp>
#include <kubeloop/client/retry_on_conflict.hpp>
#include <kubeloop/client/scale_client.hpp>
#include <kubeloop/client/server_resources.hpp>
#include <kubeloop/client/table_client.hpp>
#include <kubeloop/client/token_bucket.hpp>
#include <kubeloop/client/wait.hpp>
#include <kubeloop/client/watch_stream.hpp>
#include <kubeloop/events/event_recorder.hpp>
#include <kubeloop/fake/api_server.hpp>
#include <kubeloop/fake/request_info.hpp>
#include <kubeloop/leader/leader_elector.hpp>
#include <kubeloop/loop/manual_loop.hpp>
#include <kubeloop/object/codec.hpp>
#include <kubeloop/object/crd.hpp>

#include "compatibility/shop.hpp"
#include "support/catch.hpp"

namespace compatibility::clients {

using namespace kubeloop;
using namespace std::chrono_literals;
using api::core::v1::ConfigMap;

/// A server with the Shop "a".
struct Site {
  Site() {
    run(apply_manifest(client, {crd_for<Shop>(), to_dynamic(Shop{.metadata = {.name = "a"}})},
                       ManifestOptions{.namespace_ = "default",
                                       .field_manager = "installer",
                                       .force = false,
                                       .dry_run = false,
                                       .crd_timeout = 1min}));
  }

  template <class T>
  T run(Task<T> task) {
    return manual.run(std::move(task));
  }

  ManualLoop manual;
  std::shared_ptr<fake::ApiServer> server = std::make_shared<fake::ApiServer>(
      manual.loop(),
      fake::ApiServerOptions{.logger = Logger(), .history_limit = 100, .bookmark_interval = 0s});
  Client client{manual.loop(), server,
                ClientOptions{.field_manager = "me",
                              .user_agent = "me/1",
                              .default_namespace = "default",
                              .timeout = 1min,
                              .max_retries = 1,
                              .qps = 0,
                              .burst = 1,
                              .protobuf = true,
                              .on_warning = [](std::string_view /*text*/) {},
                              .middleware = {},
                              .log = Logger()}};
  ResourceClient<Shop> shops = client.resource<Shop>("default");
};

TEST_CASE_METHOD(Site, "released: reads", "[compatibility]") {
  const CallOptions call{.timeout = 5s, .max_retries = 0};
  run(shops.create({.metadata = {.name = "b"}}));
  CHECK(run(shops.get("a", GetOptions{.resource_version = "0", .call = call})).spec.tills == 1);
  CHECK_FALSE(run(shops.in("kube-system").find("a")));
  const ListOptions pages{.labels = "!old",
                          .fields = "spec.motto=welcome",
                          .resource_version = "",
                          .version_match = VersionMatch::unset,
                          .page_size = 1,
                          .call = call};
  const List<Shop> first = run(shops.list_page(pages));
  CHECK(run(shops.list_page(pages, first.metadata.continue_)).items.at(0).metadata.name == "b");
  for (const VersionMatch match : {VersionMatch::exact, VersionMatch::not_older_than}) {
    const ListOptions at{.resource_version = server->resource_version(), .version_match = match};
    CHECK(run(shops.list(at)).items.size() == 2);
  }
  CHECK(run(client.dynamic(shops.resource(), "default").get("a")).kind == "Shop");
  CHECK(run(client.metadata(shops.resource()).list()).items.size() == 2);
  CHECK(run(client.core_v1().namespaces().get("default")).metadata.name == "default");
  CHECK(run(client.apps_v1().deployments("default").list()).items.empty());

  WatchStream<Shop> watch = run(shops.watch(WatchOptions{.labels = {},
                                                         .fields = "metadata.name=a",
                                                         .resource_version = "",
                                                         .bookmarks = true,
                                                         .send_initial_events = true,
                                                         .duration = 1h,
                                                         .call = call}));
  const std::optional<WatchEvent<Shop>> added = run(watch.next());
  CHECK(added->type == WatchEventType::added);
  CHECK(ends_initial_events(run(watch.next())->object.metadata));
  run(shops.patch("a", Patch::merge(parse_yaml("spec: {tills: 2}"))));
  run(shops.remove("a"));
  server->send_bookmarks();
  for (const auto type :
       {WatchEventType::modified, WatchEventType::deleted, WatchEventType::bookmark}) {
    CHECK(run(watch.next())->type == type);
  }
  server->compact();
  server->close_watches();
  CHECK_FALSE(run(watch.next()));
}

TEST_CASE_METHOD(Site, "released: writes", "[compatibility]") {
  const Shop before = run(shops.get("a"));
  Shop shop = before;
  shop.spec.tills = 2;
  shop.status.tills = 2;
  for (const auto validation :
       {FieldValidation::warn, FieldValidation::strict, FieldValidation::ignore}) {
    const WriteOptions dry{
        .field_manager = "dry", .dry_run = true, .field_validation = validation, .call = {}};
    CHECK(run(shops.update(shop, dry)).spec.tills == 2);
    CHECK(run(shops.update_status(shop, dry)).status.tills == 2);
    CHECK(run(shops.update_status(before, shop, dry)).status.tills == 2);
  }
  CHECK(run(shops.update(before, shop)).metadata.generation == 2);
  int attempts = 0;
  const auto stale = [&] {
    ++attempts;
    return shops.update(shop);
  };
  CHECK_THROWS_AS(run(retry_on_conflict(
                      stale, ConflictRetryOptions{.attempts = 2, .delay = 1ms, .max_delay = 1s})),
                  ApiError);
  CHECK(attempts == 2);

  CHECK(run(shops.patch_status("a", Patch::merge(parse_yaml("status: {tills: 3}")))).status.tills ==
        3);
  const Patch remove = Patch::json(parse_yaml("[{op: remove, path: /spec/tills}]"));
  CHECK(run(shops.patch("a", remove)).spec.tills == 1);
  CHECK(Patch::strategic(JsonObject()).content_type() == "application/strategic-merge-patch+json");
  CHECK((Patch::apply(JsonObject()).body() == "{}" && Patch::forced_apply(Json()).is_forced()));

  const ApplyOptions<Shop> forced{.field_manager = "me",
                                  .force = true,
                                  .zeros = {FieldPath(&Shop::spec, &ShopSpec::tills)},
                                  .dry_run = false,
                                  .call = {}};
  Extracted<Shop> mine =
      extract(run(shops.apply({.metadata = {.name = "a"}, .spec = {.tills = 0}}, forced)), "me");
  mine->spec.motto = "hello";
  CHECK((mine.manager() == "me" && mine.to_json().at_pointer("/spec/tills") == 0));
  CHECK(run(shops.apply(mine, forced)).spec == (*mine).spec);
  shop = run(shops.apply_status({.metadata = {.name = "a"}, .status = {.tills = 4}}, forced));
  CHECK(run(shops.apply_status(extract(shop, "me", "status"))).status.tills == 4);

  const Removal<Shop> removal =
      run(shops.remove("a", RemoveOptions{.propagation = Propagation::foreground,
                                          .grace_period = 0s,
                                          .uid = shop.metadata.uid,
                                          .resource_version = "",
                                          .dry_run = false,
                                          .call = {}}));
  CHECK((removal.found && removal.object));
  run(wait_until_gone(shops, "a", 1min, removal.uid));
  run(shops.create({.metadata = {.name = "b"}}));
  run(shops.remove_all("old", {}, {.propagation = Propagation::orphan}));
  CHECK(run(shops.find("b")));
  run(shops.remove_everything({.propagation = Propagation::background}));
  CHECK_FALSE(run(shops.find("b")));
}

TEST_CASE_METHOD(Site, "released: subresources, tables and waits", "[compatibility]") {
  using Scale = ScaleClient::Scale;
  const ScaleClient scales(shops);
  CHECK(run(scales.update(run(scales.set_replicas("a", 3)))).spec.replicas == 3);
  CHECK(run(scales.get("a")) == run(shops.get_subresource<Scale>("a", "scale")));
  const auto scale = run(shops.patch_subresource<Scale>(
      "a", "scale", Patch::merge(parse_yaml("spec: {replicas: 4}"))));
  CHECK(run(shops.update_subresource("a", "scale", scale)).spec.replicas == 4);
  const auto pods = client.resource<api::core::v1::Pod>("default");
  run(pods.create(
      {.metadata = {.name = "p"}, .spec = {.containers = {{.name = "c", .image = "i"}}}}));
  const api::policy::v1::Eviction eviction{.metadata = {.name = "p"}};
  CHECK(run(pods.create_subresource<Status>("p", "eviction", eviction)).status == "Success");

  const TableClient tables(shops, RowObject::whole);
  const Table table = run(tables.list());
  const TableRow& row = table.rows.at(0);
  CHECK((row.cells.at(table.column_index("Tills")) == 4 && row.object.kind == "Shop"));
  CHECK(row.conditions !=
        std::vector<TableRowCondition>{
            {.type = "Completed", .status = "True", .reason = "", .message = ""}});
  const TableColumn& motto = table.columns.at(table.column_index("Motto"));
  CHECK(motto == TableColumn{.name = "Motto",
                             .type = "string",
                             .format = "",
                             .description = motto.description,
                             .priority = 1});
  CHECK(run(tables.get("a")).rows == run(tables.list_page({})).rows);
  TableWatch watch = run(TableClient(shops, RowObject::none).watch());
  const std::optional<TableEvent> event = run(watch.next());
  CHECK((event->type == WatchEventType::added && event->table.columns == table.columns));

  CHECK(run(wait_until(shops, "a", [](const Shop& shop) { return shop.spec.tills == 4; }, 1s)));
  CHECK_THROWS_AS(run(wait_for_condition(shops, "a", "Ready", 1s)), TimeoutError);
}

TEST_CASE_METHOD(Site, "released: raw requests and errors", "[compatibility]") {
  std::string changes;
  server->on_change([&](const fake::StoredChange& change) {
    if (change.before != nullptr || change.after == nullptr) return;
    changes += change.resource.kind + change.key.name + std::string(change.manager);
  });
  RestRequest request(HttpMethod::post, resource_of<ConfigMap>(), {.namespace_ = "default"});
  request.body(parse_yaml("metadata: {name: m}")).query("fieldManager", "raw").verb("make");
  request.header("X-Note", "1").options({.timeout = 1s});
  CHECK((request.describe().starts_with("make configmaps") && request.options().timeout == 1s));
  const RestClient& rest = client;
  const RestResponse created = run(rest.send(request));
  CHECK((created.status == 201 && created.headers.get("Content-Type") && !created.body.empty()));
  CHECK(changes == "ConfigMapmraw");
  CHECK(run(rest.open(RestRequest(HttpMethod::get, "/api").segment("v1"))).status == 200);
  CHECK((rest.default_namespace() == "default" && rest.options().field_manager == "me"));
  CHECK(rest.loop().now() == manual.loop().now());
  static_assert(max_reply_size >= std::size_t{64} << 20U);

  CHECK(fake::describe_request(request.to_http()) ==
        fake::RequestInfo{.verb = "create",
                          .group = "",
                          .version = "v1",
                          .resource = "configmaps",
                          .subresource = "",
                          .namespace_ = "default",
                          .name = "",
                          .path = "/api/v1/namespaces/default/configmaps",
                          .is_resource = true});
  const fake::Reply again = server->handle(request.to_http());
  const ApiError error(from_yaml<Status>(again.body), "make");
  CHECK((error.is_already_exists() && error.code() == again.status && !error.retry_after()));
  CHECK((error.status().reason == "AlreadyExists" && again.headers.get("Content-Type")));
  CHECK_FALSE((error.is_bad_request() || error.is_unauthorized() || error.is_forbidden() ||
               error.is_not_found() || error.is_conflict() || error.is_expired() ||
               error.is_invalid() || error.is_too_many_requests() || error.is_server_error() ||
               error.has_cause("Any")));
  request.body("text", "text/plain").web_socket({"p"});
  CHECK((request.to_http().websocket_protocols.size() == 1 && !request.is_for_secrets()));

  try {
    run(apply_manifest(client, {{.api_version = "v1", .kind = "None", .metadata = {.name = "n"}}}));
    FAIL("an unknown kind was applied");
  } catch (const ManifestError& failure) {
    CHECK(failure.index() == 0);
    CHECK_THROWS_AS(std::rethrow_exception(failure.cause()), UnknownResourceError);
  }

  TokenBucket bucket(1, 1);
  CHECK((bucket.reserve(TimePoint()) == 0s && bucket.reserve(TimePoint()) == 1s));
}

TEST_CASE_METHOD(Site, "released: discovery", "[compatibility]") {
  const RestMapper mapper(Discovery(
      client,
      DiscoveryOptions{.max_age = 1min, .cache_directory = {}, .cache_key = "", .call = {}}));
  CHECK(run(mapper.resource_named("sh")) == shops.resource());
  CHECK(run(mapper.resource_of_kind("v1", "ConfigMap")).plural == "configmaps");
  CHECK(run(mapper.category("retail")) == std::vector{shops.resource()});

  const Discovery& discovery = mapper.discovery();
  const ServerVersion version = run(discovery.server_version());
  CHECK((version.at_least(1, 34) && version.major == 1 && version.minor >= 34));
  CHECK_THAT(version.git_version + version.git_commit + version.platform, mentions("v1."));
  const Ref<ServerResources> served = run(discovery.refresh());
  CHECK(served->preferred().size() < run(discovery.resources())->resources.size());
  for (const DiscoveryFailure& failure : served->failures) {
    FAIL(failure.api_version + failure.reason);
  }
  const DiscoveredResource& found = *served->find("shops");
  CHECK(&found == served->find("compatibility.example.com/v1", "Shop"));
  CHECK((found.resource.kind == "Shop" && found.singular == "shop" && found.supports("watch")));
  CHECK((found.short_names.at(0) == "sh" && found.categories.at(0) == "retail" &&
         !found.verbs.empty()));
  CHECK(std::ranges::count(found.subresources,
                           DiscoveredSubresource{.name = "scale",
                                                 .api_version = "autoscaling/v1",
                                                 .kind = "Scale",
                                                 .verbs = {"get", "patch", "update"}}) == 1);

  CHECK(std::ranges::count(run(discovery.openapi_versions()), "apps/v1") == 1);
  const std::optional<OpenApiSchema> schema = run(discovery.schema(shops.resource()));
  CHECK(*schema->property("spec")->property("brands")->element()->keyword("type") == "string");
  const OpenApiDocument document(run(discovery.openapi("compatibility.example.com/v1"))->json());
  CHECK(document.schema_of(shops.resource())->json() == schema->json());
}

TEST_CASE_METHOD(Site, "released: elections and Events", "[compatibility]") {
  std::string leader;
  const LeaderElectionOptions options{
      .name = "lock",
      .namespace_ = "default",
      .identity = "one",
      .lease_duration = 15s,
      .renew_deadline = 10s,
      .retry_period = 2s,
      .release = true,
      .on_new_leader = [&](std::string_view who) { leader += who; }};
  check_election_options(options);
  LeaderElector elector(client, options);
  const Client fenced(manual.loop(), server, {.middleware = {elector.write_fence()}});
  CHECK_THROWS_AS(run(fenced.resource<Shop>("default").remove("a")), NotLeader);
  run(elector.lead(sleep_for(1s)));
  CHECK(leader == elector.identity());
  manual.spawn(elector.run([] { return sleep_for(forever); }));
  manual.advance(1min);
  CHECK((elector.is_leader() && elector.valid_until() > manual.loop().now()));

  EventRecorder recorder(
      client,
      EventRecorderOptions{
          .component = "me", .instance = "one", .queue_limit = 9, .burst = 9, .refill = 1min});
  manual.spawn(recorder.run());
  recorder.record(run(shops.get("a")), EventType::normal, "Opened", "at nine");
  recorder.record(EventSubject{.api_version = "v1",
                               .kind = "Node",
                               .namespace_ = "",
                               .name = "n",
                               .uid = "1",
                               .resource_version = "1"},
                  EventType::warning, "Hot", "very");
  run(recorder.flush());
  CHECK(recorder.is_idle());
  CHECK(run(client.core_v1().events("default").list()).items.size() == 2);
  manual.stop();
}

}  // namespace compatibility::clients
