#include <kubeloop/api/core/v1.hpp>
#include <kubeloop/client/client.hpp>
#include <kubeloop/loop/manual_loop.hpp>
#include <kubeloop/object/codec.hpp>

#include "object/protobuf.hpp"
#include "support/catch.hpp"
#include "support/scripted_server.hpp"
#include "support/widget.hpp"

namespace kubeloop::resource_client_test {
namespace {

using namespace std::chrono_literals;
using api::core::v1::ConfigMap;
using test::ScriptedServer;
using test::Widget;

struct Rig {
  void reply_in_pieces(const std::string& bytes, std::size_t size,
                       ScriptedServer::Ending ending = ScriptedServer::Ending::clean) const {
    ScriptedServer::Reply reply{.ending = ending};
    for (std::size_t at = 0; at < bytes.size(); at += size) {
      reply.chunks.push_back(bytes.substr(at, size));
    }
    if (bytes.find(detail::protobuf_magic) != std::string::npos) {
      reply.headers = {{"Content-Type", std::string(detail::protobuf_media_type)}};
    }
    server->reply(std::move(reply));
  }
  [[nodiscard]] const HttpRequest& last() const { return server->requests.back(); }

  ManualLoop manual;
  std::shared_ptr<ScriptedServer> server = std::make_shared<ScriptedServer>();
  Client client{manual.loop(), server};
  ResourceClient<ConfigMap> maps = client.resource<ConfigMap>("web");
  ResourceClient<Widget> widgets = client.resource<Widget>("web");
};

ConfigMap map_named(const std::string& name) {
  return {.metadata = {.name = name, .namespace_ = "web"}, .data = {{"k", R"(}]"\{)"}}};
}

std::string list_bytes(bool protobuf, const std::vector<ConfigMap>& items,
                       const ListMeta& metadata) {
  if (!protobuf) {
    return R"({"apiVersion": "v1", "n": 12, "items": )" + write_pretty_json(to_json(items)) +
           R"(, "metadata":)" + write_json(to_json(metadata)) + "}\n";
  }
  std::string raw;
  detail::append_protobuf_field(raw, 1,
                                detail::encode_message(ListMeta::kubeloop_table, &metadata));
  for (const ConfigMap& item : items) {
    detail::append_protobuf_field(raw, 2, detail::encode_message(ConfigMap::kubeloop_table, &item));
  }
  return detail::seal_envelope({.api_version = "v1", .kind = "ConfigMapList", .raw = raw});
}

template <class T>
std::string event_bytes(bool protobuf, const std::string& type, const T& object) {
  if (!protobuf)
    return R"({"object":)" + write_json(to_json(object)) + R"(,"type":")" + type + "\"}\n";
  std::string extension;
  detail::append_protobuf_field(extension, 1, to_protobuf(object));
  std::string event;
  detail::append_protobuf_field(event, 1, type);
  detail::append_protobuf_field(event, 2, extension);
  return std::string{0, 0, static_cast<char>(event.size() >> 8U), static_cast<char>(event.size())} +
         event;
}

TEST_CASE("a list reads the same however its bytes are split", "[client]") {
  const bool protobuf = GENERATE(false, true);
  const std::size_t size = GENERATE(1, 7, 100000);
  const std::vector items{map_named("a"), map_named("b")};
  Rig rig;
  rig.reply_in_pieces(list_bytes(protobuf, items, {.resource_version = "9"}), size);
  const List<ConfigMap> list = rig.manual.run(rig.maps.list());
  CHECK(list.items == items);
  CHECK(list.metadata.resource_version == "9");
}

TEST_CASE("a reply that is cut short, or is no list, never passes for a shorter list", "[client]") {
  const bool protobuf = GENERATE(false, true);
  const std::string bytes = list_bytes(protobuf, {map_named("a"), map_named("b")}, {});
  Rig rig;
  for (std::size_t size = 0; size + 4 < bytes.size(); ++size) {
    rig.reply_in_pieces(bytes.substr(0, size), 1000);
    REQUIRE_THROWS_AS(rig.manual.run(rig.maps.list()), DecodeError);
  }
  rig.reply_in_pieces(protobuf ? to_protobuf(map_named("a")) : R"({"kind":"Status"})", 1000);
  CHECK_THROWS_WITH(rig.manual.run(rig.maps.list()), mentions("list"));
}

TEST_CASE("null items are an empty list, and dynamic items get the list's kind", "[client]") {
  Rig rig;
  rig.server->reply(200, R"({"items":null})");
  CHECK(rig.manual.run(rig.maps.list()).items.empty());
  rig.server->reply(200, R"({"items":[{"metadata":{"name":"a"}}]})");
  const auto list = rig.manual.run(rig.client.dynamic(resource_of<ConfigMap>()).list());
  CHECK(list.items.at(0).kind == "ConfigMap");
  CHECK(rig.last().target == "/api/v1/configmaps?limit=500");
}

TEST_CASE("an empty page and an expired continue token still give a complete list", "[client]") {
  Rig rig;
  rig.server->reply(200, list_bytes(false, {}, {.continue_ = "t1"}));
  rig.server->reply(200, list_bytes(false, {map_named("gone")}, {.continue_ = "t2"}));
  rig.server->reply(410, R"({"kind":"Status","reason":"Expired"})");
  rig.server->reply(200, list_bytes(false, {map_named("a"), map_named("b")}, {}));
  const auto list = rig.manual.run(rig.maps.list({.resource_version = "5", .page_size = 1}));
  CHECK(list.items == std::vector{map_named("a"), map_named("b")});
  CHECK(rig.server->requests.at(1).target.ends_with("?limit=1&continue=t1"));
  CHECK(rig.last().target.ends_with("?resourceVersion=5"));
}

TEST_CASE("watch events are the same split across chunks or joined in one", "[client]") {
  const bool protobuf = GENERATE(false, true);
  const std::size_t size = GENERATE(1, 5, 100000);
  Rig rig;
  rig.reply_in_pieces(event_bytes(protobuf, "ADDED", map_named("a")) +
                          event_bytes(protobuf, "DELETED", map_named("b")) +
                          event_bytes(protobuf, "ERROR", Status{.reason = "Expired", .code = 410}),
                      size);
  auto stream = rig.manual.run(rig.maps.watch());
  CHECK(rig.manual.run(stream.next()).value().object == map_named("a"));
  CHECK(rig.manual.run(stream.next()).value().type == WatchEventType::deleted);
  CHECK_THROWS_WITH(rig.manual.run(stream.next()), mentions("410 Expired"));
  CHECK_FALSE(rig.manual.run(stream.next()));
}

TEST_CASE("a watch ends normally on a reset, and by its own deadline on silence", "[client]") {
  const auto [ending, wait] = GENERATE(table<ScriptedServer::Ending, Duration>(
      {{ScriptedServer::Ending::reset, 0s}, {ScriptedServer::Ending::silence, 330s}}));
  Rig rig;
  rig.reply_in_pieces(R"({"type":"ADD)", 100, ending);
  const TimePoint start = rig.manual.loop().now();
  auto stream = rig.manual.run(rig.maps.watch({.duration = 5min}));
  CHECK_FALSE(rig.manual.run(stream.next()));
  CHECK(rig.manual.loop().now() - start == wait);
}

TEST_CASE("a watch goes on after an object that does not decode", "[client]") {
  Rig rig;
  rig.server->reply(200,
                    R"({"type":"ADDED","object":{"metadata":{"name":"bad"},"spec":{"size":"x"}}}
                            {"type":"ADDED","object":{"metadata":{"name":"good"}}})");
  auto stream = rig.manual.run(rig.widgets.watch());
  CHECK_THROWS_WITH(rig.manual.run(stream.next()), mentions("spec.size") && mentions("\"bad\""));
  CHECK(rig.manual.run(stream.next()).value().object.metadata.name == "good");
}

TEST_CASE("a frame beyond the limit is refused before it arrives", "[client]") {
  Rig rig;
  rig.reply_in_pieces("\x7f\xff\xff\xff" + std::string(detail::protobuf_magic), 100,
                      ScriptedServer::Ending::silence);
  auto stream = rig.manual.run(rig.maps.watch());
  CHECK_THROWS_WITH(rig.manual.run(stream.next()), mentions("64 MiB"));
}

TEST_CASE("get then update returns newer fields in the encoding that brought them", "[client]") {
  const ConfigMap plain = map_named("a");
  std::string raw = detail::encode_message(ConfigMap::kubeloop_table, &plain);
  detail::append_protobuf_field(raw, 40, "future");
  const std::string binary =
      detail::seal_envelope({.api_version = "v1", .kind = "ConfigMap", .raw = raw});
  const std::string text =
      R"({"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"a"},"future":1})";
  for (const std::string& bytes : {binary, text}) {
    Rig rig;
    rig.reply_in_pieces(bytes, 1000);
    rig.reply_in_pieces(bytes, 1000);
    rig.manual.run(rig.maps.update(rig.manual.run(rig.maps.get("a"))));
    CHECK(rig.last().body == bytes);
  }
}

TEST_CASE("update with a before sends the difference, guarded by the version", "[client]") {
  Rig rig;
  const Widget before{.metadata = {.name = "w", .resource_version = "7"},
                      .spec = {.config_map = "c"}};
  Widget after = before;
  after.spec = {.color = "red"};
  rig.server->reply(200, "{}");
  rig.manual.run(rig.widgets.update(before, after));
  CHECK(parse_json(rig.last().body) ==
        parse_yaml("{spec: {color: red, configMap: null}, metadata: {resourceVersion: '7'}}"));
  CHECK_THROWS_AS(rig.widgets.update(Widget{}, after), InvalidArgument);
}

TEST_CASE("a difference removes only the keys that were seen, whatever else the object keeps",
          "[client]") {
  const ConfigMap plain{
      .metadata = {.name = "a", .resource_version = "7", .labels = {{"mine", "1"}}}};
  std::string raw = detail::encode_message(ConfigMap::kubeloop_table, &plain);
  detail::append_protobuf_field(raw, 40, "future");
  ConfigMap before;
  detail::decode_message(ConfigMap::kubeloop_table, raw, &before);
  ConfigMap after = before;
  after.metadata.labels.clear();
  Rig rig;
  rig.server->reply(200, "{}");
  rig.manual.run(rig.maps.update(before, after));
  CHECK(parse_json(rig.last().body) ==
        parse_yaml("metadata: {labels: {mine: null}, resourceVersion: '7'}"));
}

TEST_CASE("an apply leaves status to apply_status, and refuses a fetched object", "[client]") {
  Rig rig;
  Widget widget{.metadata = {.name = "w"}, .status = {.ready = 2}};
  rig.server->reply(200, "{}");
  rig.manual.run(rig.widgets.apply(widget, {.field_manager = "me", .force = true}));
  CHECK(rig.last().target.ends_with("/widgets/w?fieldManager=me&force=true"));
  CHECK_THAT(rig.last().body, mentions("spec") && !mentions("status"));
  rig.server->reply(200, "{}");
  rig.manual.run(rig.widgets.apply_status(widget));
  CHECK_THAT(rig.last().body, mentions("status") && !mentions("spec"));
  widget.metadata.creation_timestamp = Time::from_unix(1);
  CHECK_THROWS_WITH(rig.widgets.apply(widget), mentions("extract("));
}

TEST_CASE("a call that could reach the wrong objects is refused before it is sent", "[client]") {
  Rig rig;
  CHECK_THROWS_WITH(rig.maps.remove(""), mentions("needs a name"));
  CHECK_THROWS_WITH(rig.client.resource<ConfigMap>().get("a"), mentions("has no namespace"));
  CHECK_THROWS_WITH(rig.maps.in("db").create(map_named("a")), mentions("not in this client's"));
  CHECK_THROWS_WITH(rig.client.resource<ConfigMap>().remove_everything(),
                    mentions("all namespaces"));
  CHECK_THROWS_WITH(rig.maps.remove_all(std::map<std::string, std::string>()),
                    mentions("no selector"));
  CHECK(rig.server->requests.empty());
}

TEST_CASE("find tells an absent object from a kind that is not served", "[client]") {
  Rig rig;
  rig.server->reply(404, R"({"kind":"Status","reason":"NotFound","details":{"name":"w"}})");
  CHECK(rig.manual.run(rig.widgets.find("w")) == nullptr);
  rig.server->reply(404, "404 page not found\n");
  CHECK_THROWS_AS(rig.manual.run(rig.widgets.find("w")), ApiError);
}

TEST_CASE("a stored task outlives its arguments and its client", "[client]") {
  Rig rig;
  rig.server->reply(201, R"({"metadata":{"name":"a"}})");
  Task<ConfigMap> task =
      Client(rig.manual.loop(), rig.server).resource<ConfigMap>().create(map_named("a"));
  const ConfigMap created = rig.manual.run(std::move(task));
  CHECK(created.metadata.name == "a");
  CHECK(from_protobuf<ConfigMap>(rig.last().body) == map_named("a"));
}

}  // namespace
}  // namespace kubeloop::resource_client_test
