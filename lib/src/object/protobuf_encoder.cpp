#include <bit>
#include <kubeloop/object/codec.hpp>
#include <protozero/buffer_string.hpp>
#include <protozero/types.hpp>
#include <protozero/varint.hpp>

#include "object/kept_fields.hpp"
#include "object/protobuf.hpp"
#include "object/table_walk.hpp"

namespace kubeloop::detail {
namespace {

/// Writes as Go does: in number order, and plain fields even when they are zero. That rules out
/// protozero's own writer, which drops empty messages.
class ProtobufEncoder {
 public:
  explicit ProtobufEncoder(std::string& out) : out_(out) {}

  void message(const TypeTable& table, const void* value) {
    const KeptFields* kept = KeptFields::find(table, value);
    std::uint32_t written = 0;
    for (const Field& field : table.wire) {
      if (kept != nullptr) unknown_between(*kept, table, written, field.number);
      member(field, field.in(value));
      written = field.number;
    }
    if (kept != nullptr) unknown_between(*kept, table, written, UINT32_MAX);
  }

  void bytes(std::uint32_t number, std::string_view text) {
    tag(number, protozero::pbf_wire_type::length_delimited);
    protozero::add_varint_to_buffer(&out_, text.size());
    out_ += text;
  }

  template <class Body>
  void nested(std::uint32_t number, Body body) {
    tag(number, protozero::pbf_wire_type::length_delimited);
    out_ += '\0';
    const std::size_t start = out_.size();
    body();
    const std::size_t size = out_.size() - start;
    if (size < 0x80) {
      out_[start - 1] = static_cast<char>(size);
      return;
    }
    std::string length;
    protozero::add_varint_to_buffer(&length, size);
    out_.replace(start - 1, 1, length);
  }

 private:
  void unknown_between(const KeptFields& kept, const TypeTable& table, std::uint32_t after,
                       std::uint32_t before) {
    for (const KeptFields::Protobuf& entry : kept.protobuf) {
      if (entry.message == &table && entry.number > after && entry.number < before) {
        out_ += entry.bytes;
      }
    }
  }

  void member(const Field& field, const void* value) {
    const Shape shape = field.type->shape;
    const bool zero_is_absent =
        field.sparse || shape == Shape::quantity || (shape == Shape::string && field.base64);
    if (zero_is_absent && is_zero(*field.type, value)) return;
    field.wrapped ? wrapped(field.number, *field.type, value)
                  : write(field.number, *field.type, value);
  }

  void wrapped(std::uint32_t number, const TypeTable& table, const void* value) {
    nested(number, [&] { write(1, table, value); });
  }

  void write(std::uint32_t number, const TypeTable& table, const void* value) {
    switch (table.shape) {
      case Shape::boolean:
        return integer(number, as<bool>(value) ? 1 : 0);
      case Shape::int32:
        return integer(number, as<std::int32_t>(value));
      case Shape::int64:
        return integer(number, as<std::int64_t>(value));
      case Shape::real:
        return real(number, as<double>(value));
      case Shape::string:
        return bytes(number, as<std::string>(value));
      case Shape::optional:
      case Shape::list:
        return table.for_each(value, [&](std::string_view /*key*/, const void* element) {
          write(number, *table.element, element);
        });
      case Shape::map:
        return table.for_each(value, [&](std::string_view key, const void* element) {
          nested(number, [&] {
            bytes(1, key);
            table.element->shape == Shape::list ? wrapped(2, *table.element, element)
                                                : write(2, *table.element, element);
          });
        });
      default:
        return nested(number, [&] { contents(table, value); });
    }
  }

  void contents(const TypeTable& table, const void* value) {
    switch (table.shape) {
      case Shape::quantity:
        return bytes(1, as<Quantity>(value).is_set() ? as<Quantity>(value).to_string() : "0");
      case Shape::int_or_string: {
        const auto& either = as<IntOrString>(value);
        integer(1, either.is_string() ? 1 : 0);
        integer(2, either.is_string() ? 0 : either.as_int());
        return bytes(3, either.is_string() ? std::string_view(either.as_string()) : "");
      }
      case Shape::time:
        return moment(as<Time>(value));
      case Shape::micro_time:
        return moment(as<MicroTime>(value));
      case Shape::duration:
        return integer(1, as<Duration>(value).count());
      case Shape::raw_json:
        if (as<RawJson>(value).is_set()) bytes(1, as<RawJson>(value).text());
        return;
      default:
        return message(table, value);
    }
  }

  template <class Moment>
  void moment(const Moment& value) {
    if (!value.is_set()) return;
    integer(1, value.unix_seconds());
    integer(2, value.nanos());
  }

  void tag(std::uint32_t number, protozero::pbf_wire_type type) {
    protozero::add_varint_to_buffer(&out_, number << 3U | static_cast<std::uint32_t>(type));
  }

  void integer(std::uint32_t number, std::int64_t value) {
    tag(number, protozero::pbf_wire_type::varint);
    protozero::add_varint_to_buffer(&out_, static_cast<std::uint64_t>(value));
  }

  void real(std::uint32_t number, double value) {
    tag(number, protozero::pbf_wire_type::fixed64);
    const auto bits = std::bit_cast<std::uint64_t>(value);
    for (unsigned shift = 0; shift < 64; shift += 8) out_ += static_cast<char>(bits >> shift);
  }

  std::string& out_;
};

}  // namespace

void append_protobuf_field(std::string& message, std::uint32_t number, std::string_view bytes) {
  ProtobufEncoder(message).bytes(number, bytes);
}

std::string encode_message(const TypeTable& table, const void* value) {
  std::string out;
  ProtobufEncoder(out).message(table, value);
  return out;
}

std::string seal_envelope(const Envelope& envelope) {
  std::string out(protobuf_magic);
  ProtobufEncoder encoder(out);
  encoder.nested(1, [&] {
    encoder.bytes(1, envelope.api_version);
    encoder.bytes(2, envelope.kind);
  });
  encoder.bytes(2, envelope.raw);
  encoder.bytes(3, "");
  encoder.bytes(4, "");
  return out;
}

std::string encode_protobuf(const TypeTable& table, const void* value) {
  if (!table.built_in || table.kind == nullptr) {
    throw InvalidArgument(std::string(table.name) +
                          " is not a built-in kind, so has no protobuf form");
  }
  return seal_envelope({.api_version = resource_of(table).api_version(),
                        .kind = table.kind->kind,
                        .raw = encode_message(table, value)});
}

}  // namespace kubeloop::detail
