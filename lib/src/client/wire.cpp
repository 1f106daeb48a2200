#include <kubeloop/client/watch_stream.hpp>
#include <kubeloop/object/codec.hpp>

#include "base/quote.hpp"
#include "base/size_text.hpp"
#include "client/decoded_object.hpp"
#include "client/framing.hpp"
#include "object/json_text_decoder.hpp"
#include "object/protobuf.hpp"
#include "object/table_walk.hpp"

namespace kubeloop {
namespace detail {
namespace {

std::size_t decode_wire_json(std::string_view text, const TypeTable& table,
                             const ApiResource& resource, void* object) {
  const std::size_t bytes = decode_json_text(table, text, object);
  if (table.shape != Shape::dynamic) return bytes;
  auto& dynamic = as<DynamicObject>(object);
  if (dynamic.api_version.empty()) dynamic.api_version = resource.api_version();
  if (dynamic.kind.empty()) dynamic.kind = resource.kind;
  return bytes;
}

std::size_t decode_metadata_into(const WireObject& wire, ObjectMeta& metadata) {
  const TypeTable& table = ObjectMeta::kubeloop_table;
  if (wire.encoding == Encoding::protobuf) {
    return decode_message(table, find_protobuf_field(wire.bytes, 1), &metadata);
  }
  const std::string_view text = find_json_member(wire.bytes, "metadata");
  return text.empty() ? sizeof(metadata) : decode_json_text(table, text, &metadata);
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

std::size_t decode_wire_object(const WireObject& wire, const TypeTable& table,
                               const ApiResource& resource, void* object) {
  // A server that cannot send metadata alone sends the whole object.
  if (&table == &PartialObjectMetadata::kubeloop_table) {
    return decode_metadata_into(wire, metadata_of(table, object));
  }
  try {
    return wire.encoding == Encoding::json ? decode_wire_json(wire.bytes, table, resource, object)
                                           : decode_message(table, wire.bytes, object);
  } catch (const DecodeError& error) {
    throw DecodeError(error.what() + wire_object_label(wire));
  }
}

}  // namespace

ObjectWeight decode_and_weigh(const WireObject& wire, const TypeTable& table,
                              const ApiResource& resource, void* object) {
  const std::size_t bytes = decode_wire_object(wire, table, resource, object);
  return {.bytes = bytes,
          .excess = has_size_limit(table) ? excess_of(bytes, wire.bytes.size()) : 0};
}

void decode_wire(const WireObject& wire, const TypeTable& table, const ApiResource& resource,
                 void* object) {
  decode_wire_object(wire, table, resource, object);
}

void decode_list_item(const WireObject& wire, const TypeTable& table, const ApiResource& resource,
                      void* object, std::size_t& excess) {
  excess += decode_and_weigh(wire, table, resource, object).excess;
  if (excess <= max_excess_bytes) return;
  throw DecodeError("cannot list " + printable(resource.qualified_plural()) + ": they take over " +
                    describe_size(max_excess_bytes) +
                    " more memory than their size on the wire allows" + wire_object_label(wire));
}

ObjectMeta decode_wire_metadata(const WireObject& wire) {
  ObjectMeta metadata;
  decode_metadata_into(wire, metadata);
  return metadata;
}

}  // namespace detail

bool ends_initial_events(const ObjectMeta& bookmark) {
  const auto found = bookmark.annotations.find("k8s.io/initial-events-end");
  return found != bookmark.annotations.end() && found->second == "true";
}

}  // namespace kubeloop
