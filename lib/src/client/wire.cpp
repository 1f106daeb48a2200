#include <kubeloop/client/watch_stream.hpp>
#include <kubeloop/object/codec.hpp>

#include "base/quote.hpp"
#include "client/framing.hpp"
#include "object/json_text_decoder.hpp"
#include "object/protobuf.hpp"
#include "object/table_walk.hpp"

namespace kubeloop {
namespace detail {
namespace {

void decode_wire_json(std::string_view text, const TypeTable& table, const ApiResource& resource,
                      void* object) {
  decode_json_text(table, text, object);
  if (table.shape != Shape::dynamic) return;
  auto& dynamic = as<DynamicObject>(object);
  if (dynamic.api_version.empty()) dynamic.api_version = resource.api_version();
  if (dynamic.kind.empty()) dynamic.kind = resource.kind;
}

/// The object's name for a message, if that much can be read.
std::string wire_object_label(const WireObject& wire) {
  try {
    const ObjectMeta metadata = decode_wire_metadata(wire);
    return metadata.name.empty() ? "" : " (in " + quote(key_of(metadata).to_string()) + ')';
  } catch (const DecodeError&) {
    return "";
  }
}

}  // namespace

void decode_wire(const WireObject& wire, const TypeTable& table, const ApiResource& resource,
                 void* object) {
  // A server that cannot send metadata alone sends the whole object.
  if (&table == &PartialObjectMetadata::kubeloop_table) {
    metadata_of(table, object) = decode_wire_metadata(wire);
    return;
  }
  try {
    wire.encoding == Encoding::json ? decode_wire_json(wire.bytes, table, resource, object)
                                    : decode_message(table, wire.bytes, object);
  } catch (const DecodeError& error) {
    throw DecodeError(error.what() + wire_object_label(wire));
  }
}

ObjectMeta decode_wire_metadata(const WireObject& wire) {
  ObjectMeta metadata;
  if (wire.encoding == Encoding::protobuf) {
    decode_message(ObjectMeta::kubeloop_table, find_protobuf_field(wire.bytes, 1), &metadata);
  } else if (const auto text = find_json_member(wire.bytes, "metadata"); !text.empty()) {
    decode_wire_json(text, ObjectMeta::kubeloop_table, {}, &metadata);
  }
  return metadata;
}

}  // namespace detail

bool ends_initial_events(const ObjectMeta& bookmark) {
  const auto found = bookmark.annotations.find("k8s.io/initial-events-end");
  return found != bookmark.annotations.end() && found->second == "true";
}

}  // namespace kubeloop
