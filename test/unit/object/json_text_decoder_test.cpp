// The decoder of text against that of documents: they must agree on everything.
#include "object/json_text_decoder.hpp"

#include <kubeloop/api/core/v1.hpp>
#include <kubeloop/object/codec.hpp>
#include <kubeloop/object/fields.hpp>
#include <kubeloop/object/generated_type.hpp>

#include "object/json_text.hpp"
#include "support/catch.hpp"

namespace kubeloop::json_text_decoder_test {

enum class Pace : std::uint8_t { slow, fast };
KUBELOOP_ENUM(Pace, slow, fast)

struct Part {
  std::int32_t size{1};
  std::vector<std::string> tags{"usual"};
  Pace pace{Pace::fast};
  Box<Part> inner{};
};
KUBELOOP_FIELDS(Part, size, tags, pace, inner)

/// Written by hand, with every shape and with initial values.
struct Machine {
  ObjectMeta metadata{};
  Part part{.size = 7};
  bool on{true};
  std::int64_t count{};
  double weight{};
  std::string key{};
  Quantity limit{};
  IntOrString port{};
  MicroTime seen{};
  Duration wait{std::chrono::seconds(90)};
  RawJson raw{};
  Json extra{};
  std::map<std::string, std::optional<std::int32_t>> counts{{"usual", 1}};
  std::optional<DynamicObject> child{};
};
KUBELOOP_FIELDS(Machine, metadata, part, on, count, weight, (key, .base64()), limit, port, seen,
                wait, raw, extra, counts, child)
KUBELOOP_RESOURCE(Machine, "example.com", "v1", "machines")

/// As the generator writes them.
struct OrderSpec {
  std::string name{};
  std::int32_t size{};
  bool paused{};
  std::optional<double> share{};
  std::vector<std::string> tags{};
  std::map<std::string, Quantity> limits{};
  Time due{};
  std::string key{};
  Box<api::core::v1::ConfigMap> embedded{};
  JsonObject other_fields{};
  KUBELOOP_GENERATED_STRUCT(OrderSpec)
};
struct Order {
  ObjectMeta metadata{};
  OrderSpec spec{};
  KUBELOOP_GENERATED_RESOURCE(Order)
};
KUBELOOP_DEFINE_STRUCT(OrderSpec, KUBELOOP_MEMBER(name, "name").required(),
                       KUBELOOP_MEMBER(size, "size"), KUBELOOP_MEMBER(paused, "paused"),
                       KUBELOOP_MEMBER(share, "share"), KUBELOOP_MEMBER(tags, "tags"),
                       KUBELOOP_MEMBER(limits, "limits"), KUBELOOP_MEMBER(due, "due"),
                       KUBELOOP_MEMBER(key, "key").base64(),
                       KUBELOOP_MEMBER(embedded, "embedded"), )
KUBELOOP_DEFINE_RESOURCE(Order, GeneratedKind("example.com", "v1", "Order", "orders"),
                         KUBELOOP_MEMBER(metadata, "metadata"), KUBELOOP_MEMBER(spec, "spec"), )

namespace {

using detail::table_of;
using detail::TypeTable;

struct Sample {
  const TypeTable* table;
  std::string text;
};

std::vector<Sample> samples() {
  const std::string pod =
      R"({"kind":"Pod","apiVersion":"v1","metadata":{"name":"a","labels":{"a":"é\n","b":""},)"
      R"("creationTimestamp":"2026-01-05T00:00:00Z","managedFields":[{"fieldsV1":{".":{},)"
      R"("k:{\"b\":1}":{},"k:{\"a\":1}":{}}}]},"spec":{"containers":[{"name":"c","new":[1.5],)"
      R"("resources":{"limits":{"cpu":2,"memory":"1Gi"}},"livenessProbe":{"tcpSocket":)"
      R"({"port":"http"}}}],"priority":-5,"hostPID":false},"later":{"a":null}})";
  return {{table_of<api::core::v1::Pod>(), pod},
          {table_of<DynamicObject>(), pod},
          {table_of<Machine>(),
           R"({"apiVersion":"example.com/v1","kind":"Machine","part":{"size":3,"tags":["a",null],)"
           R"("pace":"Slow","inner":{"size":10}},"on":false,"count":9007199254740993,"weight":0.1,)"
           R"("key":"AP8=","limit":"100m","port":80,"seen":"2026-01-05T00:00:00.5Z","wait":"1m",)"
           R"("raw":{"b":[1,true,null],"a":"x\"y"},"extra":[{}],"counts":{"a":1,"b":null},)"
           R"("child":{"kind":"A","metadata":{"name":"n"},"x":1},"dropped":{"a":["\u003c",1e3]}})"},
          {table_of<Order>(),
           R"({"apiVersion":"example.com/v1","kind":"Order","metadata":{"name":"o","labels":{}},)"
           R"("spec":{"name":"n","size":10,"paused":false,"share":1.0,"tags":["a"],"key":"AP8=",)"
           R"("limits":{"cpu":"0.5"},"due":"2026-01-05T01:00:00+01:00","other":1,)"
           R"("embedded":{"kind":"ConfigMap","data":{"a":"b"}}},"status":{}})"}};
}

/// All that can be seen of a decoding: what the value then writes, or the error.
template <class Decode>
std::string outcome_of(const TypeTable& table, Decode decode) {
  try {
    const std::shared_ptr<void> value = table.make();
    decode(value.get());
    std::string seen = write_json(detail::encode_json(table, value.get()));
    if (&table == table_of<Machine>()) seen += static_cast<Machine*>(value.get())->raw.text();
    return seen;
  } catch (const DecodeError& error) {
    return std::string("error: ") + error.what();
  }
}

void require_agreement(const TypeTable& table, const std::string& text) {
  CAPTURE(text);
  // In a block of its own size, so that a sanitizer sees any read past the end.
  const std::vector<char> exact(text.begin(), text.end());
  const std::string_view view(exact.data(), exact.size());
  REQUIRE(
      outcome_of(table, [&](void* value) { detail::decode_json_text(table, view, value); }) ==
      outcome_of(table, [&](void* value) { detail::decode_json(table, parse_json(text), value); }));
}

std::string joined(const std::string& first, const std::string& second) {
  return first + ',' + second;
}

bool decodes_directly(const TypeTable& table, std::string_view text) {
  return detail::decode_json_text_directly(table, text, table.make().get()).has_value();
}

TEST_CASE("JSON text that is in order is decoded without a document", "[object][json]") {
  for (const auto& [table, text] : samples()) {
    for (const std::string& spelling : {text, ' ' + write_pretty_json(parse_json(text)) + '\n'}) {
      CHECK(decodes_directly(*table, spelling));
      require_agreement(*table, spelling);
    }
  }
}

TEST_CASE("damaged JSON text decodes, or fails, as its document does", "[object][json]") {
  constexpr std::string_view letters{"\"\\,:{}[]0-.e \n\0\xff", 16};
  for (const auto& [table, text] : samples()) {
    for (std::size_t at = 0; at < text.size(); ++at) {
      require_agreement(*table, text.substr(0, at));
      require_agreement(*table, std::string(text).erase(at, 1));
      require_agreement(*table, std::string(text).insert(at, 1, letters[at % letters.size()]));
    }
  }
}

TEST_CASE("any value in any place, also under a repeated key, decodes as in a document",
          "[object][json]") {
  const std::string value =
      GENERATE("null", "true", "0", "-0", "2.0", "3000000000", "9223372036854775808", R"("")",
               R"("\u0041\/")", "[]", "[null]", "{}", R"({"b":1,"a":1,"b":2})");
  for (const auto& [table, text] : samples()) {
    for (std::size_t colon = text.find("\":"); colon != std::string::npos;
         colon = text.find("\":", colon + 1)) {
      const std::size_t start = text.rfind('"', colon - 1);
      if (text[colon - 1] == '\\' || text[start - 1] == '\\') continue;
      const std::string member = text.substr(start, colon + 2 - start) + value;
      const std::string_view rest = std::string_view(text).substr(colon + 2);
      std::size_t length = 0;
      detail::DecodedSize size;
      detail::parse_next_json(rest, length, size);
      const std::string old_member = text.substr(start, colon + 2 - start + length);
      for (const std::string& members :
           {member, joined(member, old_member), joined(old_member, member)}) {
        require_agreement(*table,
                          text.substr(0, start).append(members).append(rest.substr(length)));
      }
    }
  }
}

TEST_CASE("of a repeated key in JSON text only the last value counts", "[object][json]") {
  const auto machine = detail::from_json_text<Machine>(
      R"({"part":{"size":3,"tags":[],"pace":"Slow"},"on":false,"part":{"inner":{}},"on":null})");
  CHECK(machine.part.size == 7);
  CHECK(machine.part.tags == std::vector<std::string>{"usual"});
  CHECK(machine.part.pace == Pace::fast);
  CHECK(machine.part.inner);
  CHECK(machine.on);

  const auto metadata = detail::from_json_text<ObjectMeta>(R"({"name":"a","name":null})");
  CHECK(metadata.name == "");
}

TEST_CASE("JSON text nests as deeply in a struct as in a document", "[object][json]") {
  const TypeTable& table = *table_of<Machine>();
  const std::string key = GENERATE("part", "raw", "extra", "dropped");
  const auto nested = [&](std::size_t depth) {
    std::string text = "{\"" + key + "\":";
    for (std::size_t level = 2; level < depth; ++level) text += R"({"inner":)";
    return text + '{' + std::string(depth, '}');
  };
  CHECK(decodes_directly(table, nested(max_nesting)));
  CHECK_THROWS_WITH(detail::from_json_text<Machine>(nested(max_nesting + 1)),
                    mentions("deeper than 256"));
}

TEST_CASE("the kind of JSON text is that of its root", "[object][json]") {
  CHECK(detail::json_text_has_kind(R"( {"a":{"kind":"Pod"}, "kind":"Status"})", "Status"));
  CHECK_FALSE(detail::json_text_has_kind(R"({"a":{"kind":"Status"}})", "Status"));
  CHECK_FALSE(detail::json_text_has_kind(R"(["kind"])", "Status"));
  CHECK_THROWS_WITH(detail::json_text_has_kind(R"({"kind":"Status")", "Status"),
                    mentions("ends too early"));
}

}  // namespace
}  // namespace kubeloop::json_text_decoder_test
