// The decoders of typed objects. An input is a line that names the type, and then the object.
#include <kubeloop/client/detail/wire.hpp>
#include <kubeloop/object/codec.hpp>

#include "api/built_in_kinds.hpp"
#include "fuzz/target.hpp"
#include "object/json_diff.hpp"
#include "object/kept_fields.hpp"
#include "object/protobuf.hpp"
#include "support/random_object.hpp"
#include "support/widget.hpp"

namespace kubeloop::fuzz {
namespace {

using detail::Encoding;
using detail::TypeTable;
using Decoded = std::shared_ptr<void>;

const TypeTable* table_named(std::string_view name) {
  if (name == "dynamic") return detail::table_of<DynamicObject>();
  if (name == "Widget") return detail::table_of<test::Widget>();
  for (const TypeTable* table : detail::built_in_kinds()) {
    if (table->name == name) return table;
  }
  return nullptr;
}

Decoded from_wire(const TypeTable& table, Encoding encoding, std::string_view bytes) {
  Decoded object = table.make();
  detail::decode_wire({.encoding = encoding, .bytes = bytes}, table, {}, object.get());
  return object;
}

Decoded from_tree(const TypeTable& table, const Json& json) {
  Decoded object = table.make();
  detail::decode_json(table, json, object.get());
  return object;
}

Json json_of(const TypeTable& table, const Decoded& object) {
  return detail::encode_json(table, object.get());
}

std::string message_of(const TypeTable& table, const Decoded& object) {
  return detail::encode_message(table, object.get());
}

void fuzz_json_object(std::string_view input) {
  const auto parts = split_line(input);
  const TypeTable* found = table_named(parts.first);
  if (found == nullptr) return;
  const TypeTable& table = *found;
  attempt([&] {
    return detail::decode_wire_metadata({.encoding = Encoding::json, .bytes = parts.second});
  });
  const auto object = attempt([&] { return from_wire(table, Encoding::json, parts.second); });
  if (&table == &PartialObjectMetadata::kubeloop_table) return;
  const auto by_tree = attempt([&] { return from_tree(table, parse_json(parts.second)); });
  require(object.has_value() == by_tree.has_value(), "text and its tree are refused alike");
  if (!object) return;
  const Json json = json_of(table, *object);
  require(detail::same_json(json_of(table, *by_tree), json), "text and its tree decode alike");
  const std::string text = write_json(json);
  const Json again = json_of(table, from_wire(table, Encoding::json, text));
  require(detail::same_json(json_of(table, from_tree(table, again)), again),
          "an object that was written reads back");
  if (!table.built_in) return;
  const std::string message = message_of(table, *object);
  require(message_of(table, from_wire(table, Encoding::protobuf, message)) == message,
          "what JSON gave, protobuf carries");
}

void fuzz_protobuf(std::string_view input) {
  const auto parts = split_line(input);
  const TypeTable* found = table_named(parts.first);
  // This one is decoded as metadata, whatever else it holds.
  if (found == nullptr || found == &PartialObjectMetadata::kubeloop_table) return;
  const TypeTable& table = *found;
  const auto object = attempt([&] { return from_wire(table, Encoding::protobuf, parts.second); });
  const auto checked = attempt([&] {
    detail::decode_message_parts(table, parts.second, {}, table.make().get());
    return true;
  });
  require(checked.has_value() == object.has_value(), "checking refuses what decoding does");
  if (!object) return;
  const Decoded again = table.make();
  detail::decode_protobuf(table, detail::encode_protobuf(table, object->get()), again.get());
  require(message_of(table, again) == message_of(table, *object),
          "an object that was written reads back");
  detail::find_unknown_fields(table, object->get());
  // Protobuf can hold raw JSON that is none, and a NaN.
  if (const auto json = attempt<Error>([&] { return json_of(table, *object); })) {
    require(json->at("kind").as_string() == table.kind->kind, "JSON names the kind");
  }
}

template <Encoding encoding>
Texts object_seeds() {
  Texts seeds;
  test::RandomObjects random(1);
  for (const TypeTable* table : detail::built_in_kinds()) {
    const Decoded object = random.make(*table, 70);
    seeds.push_back(std::string(table->name) + '\n' +
                    (encoding == Encoding::json ? write_json(json_of(*table, object))
                                                : message_of(*table, object)));
  }
  if (encoding == Encoding::json) {
    seeds.push_back("Widget\n" + write_json(to_json(test::Widget{.status = {.conditions = {{}}}})));
    seeds.emplace_back(
        "dynamic\n"
        R"({"kind":"A","metadata":{"name":"a","x":1},"spec":[{}]})");
  }
  return seeds;
}

}  // namespace

std::vector<Target> object_targets() {
  return {
      {"json-object", fuzz_json_object, object_seeds<Encoding::json>,
       R"(null [] {} [null] true 1.0 1e3 -0 2147483648 \u0061 \ud800 "metadata": "unknown":)"},
      {"protobuf", fuzz_protobuf, object_seeds<Encoding::protobuf>},
  };
}

}  // namespace kubeloop::fuzz
