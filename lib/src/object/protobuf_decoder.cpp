#include <algorithm>
#include <array>
#include <bitset>
#include <kubeloop/object/codec.hpp>
#include <protozero/pbf_reader.hpp>

#include "object/kept_fields.hpp"
#include "object/protobuf.hpp"
#include "object/protobuf_outline.hpp"
#include "object/table_walk.hpp"

namespace kubeloop::detail {
namespace {

using protozero::pbf_reader;
using protozero::pbf_wire_type;

constexpr std::string_view damaged_protobuf = "the protobuf is cut short or damaged";

pbf_reader reader_of(std::string_view bytes) { return {bytes.data(), bytes.size()}; }

class ProtobufDecoder {
 public:
  explicit ProtobufDecoder(const TypeTable& root) : root_(root), size_(root) {}

  std::size_t decode_root(std::string_view bytes, void* value) {
    try {
      message(root_, bytes, value);
      return size_.bytes();
    } catch (const protozero::exception&) {
      fail(damaged_protobuf);
    }
  }

  void decode_root_parts(std::string_view bytes, std::span<const FieldChain> wanted, void* value) {
    wanted_ = wanted;
    try {
      parts(root_, bytes, value, 0, Chains().set());
    } catch (const protozero::exception&) {
      fail(damaged_protobuf);
    }
  }

 private:
  /// Some of `wanted_`.
  using Chains = std::bitset<most_wanted_parts>;

  /// Calls `known(field, reader)`, which takes the value, or else `unknown(number, bytes)`.
  /// Flattened, since the calls into protozero would take as long as its work.
  template <class Known, class Unknown>
  [[gnu::flatten]] void each_field(const TypeTable& table, std::string_view bytes, Known known,
                                   Unknown unknown) {
    if (depth_ > max_nesting) fail("the value is nested too deeply");
    pbf_reader reader = reader_of(bytes);
    auto field = table.wire.begin();
    for (const char* start = bytes.data(); reader.next(); start = reader.data().data()) {
      const std::uint32_t number = reader.tag();
      // Fields come in number order, so the search nearly always continues where it stopped.
      if (field == table.wire.end() || field->number > number) field = table.wire.begin();
      while (field != table.wire.end() && field->number < number) ++field;
      if (field == table.wire.end() || field->number != number) {
        reader.skip();
        unknown(number, std::string_view(start, reader.data().data()));
        continue;
      }
      trail_[depth_++] = &*field;
      known(*field, reader);
      --depth_;
    }
  }

  void message(const TypeTable& table, std::string_view bytes, void* value) {
    each_field(
        table, bytes,
        [&](const Field& field, pbf_reader& reader) { member(field, reader, field.in(value)); },
        [&](std::uint32_t number, std::string_view unknown) {
          // In a vector that doubles.
          size_.add(2 * sizeof(KeptFields::Protobuf));
          size_.add_text(unknown.size());
          size_.kept_fields(table, value)
              .protobuf.push_back({&table, number, std::string(unknown)});
        });
  }

  void member(const Field& field, pbf_reader& reader, void* value) {
    if (field.type->shape == Shape::string) {
      // Most fields are, and this spares them the dispatch.
      store_text(bytes(reader), value);
    } else if (field.wrapped) {
      wrapped(*field.type, reader, value);
    } else {
      read(*field.type, reader, value);
    }
  }

  /// `among` are the chains whose first `step` fields lead here.
  void parts(const TypeTable& table, std::string_view contents, void* value, std::size_t step,
             Chains among) {
    const auto part = [&](const Field& field, pbf_reader& reader) {
      if (field.name.empty())
        return parts(*field.type, bytes(reader), field.in(value), step, among);
      Chains onward;
      bool whole = field.type->shape != Shape::message;
      for (std::size_t index = 0; index < wanted_.size(); ++index) {
        if (!among[index] || wanted_[index][step]->name != field.name) continue;
        onward[index] = true;
        whole = whole || wanted_[index].size() == step + 1;
      }
      if (onward.none()) return reader.skip();
      whole ? member(field, reader, field.in(value))
            : parts(*field.type, bytes(reader), field.in(value), step + 1, onward);
    };
    each_field(table, contents, part, [](std::uint32_t, std::string_view) {});
  }

  void wrapped(const TypeTable& table, pbf_reader& outer, void* value) {
    pbf_reader reader = reader_of(bytes(outer));
    while (reader.next(1)) read(table, reader, value);
  }

  void read(const TypeTable& table, pbf_reader& reader, void* value) {
    switch (table.shape) {
      case Shape::boolean:
        as<bool>(value) = integer(reader) != 0;
        break;
      case Shape::int32:
      case Shape::int64:
        store_integer(table, integer(reader), value);
        break;
      case Shape::real:
        expect(reader, pbf_wire_type::fixed64);
        as<double>(value) = reader.get_double();
        break;
      case Shape::string:
        store_text(bytes(reader), value);
        break;
      case Shape::optional:
        read(*table.element, reader, size_.insert(table, value));
        break;
      case Shape::list:
        list_item(table, reader, value);
        break;
      case Shape::map:
        map_entry(table, bytes(reader), value);
        break;
      case Shape::message:
      case Shape::one_of:
        message(table, bytes(reader), value);
        break;
      default:
        small_message(table, bytes(reader), value);
    }
  }

  void store_text(std::string_view text, void* value) {
    size_.add_text(text.size());
    assign_text(as<std::string>(value), text);
  }

  static void store_integer(const TypeTable& table, std::int64_t number, void* value) {
    if (table.shape == Shape::int32) {
      as<std::int32_t>(value) = static_cast<std::int32_t>(number);
    } else {
      as<std::int64_t>(value) = number;
    }
  }

  static bool is_packed(const TypeTable& list, const pbf_reader& reader) {
    const bool numbers = list.element->shape == Shape::int32 || list.element->shape == Shape::int64;
    return numbers && reader.wire_type() == pbf_wire_type::length_delimited;
  }

  void list_item(const TypeTable& table, pbf_reader& reader, void* value) {
    const TypeTable& element = *table.element;
    if (is_packed(table, reader)) {
      for (const std::int64_t number : reader.get_packed_int64()) {
        store_integer(element, number, size_.insert(table, value));
      }
    } else {
      read(element, reader, size_.insert(table, value));
    }
  }

  void map_entry(const TypeTable& table, std::string_view entry, void* value) {
    void* element = size_.insert(table, value, find_protobuf_field(entry, 1));
    pbf_reader reader = reader_of(entry);
    while (reader.next(2)) {
      table.element->shape == Shape::list ? wrapped(*table.element, reader, element)
                                          : read(*table.element, reader, element);
    }
  }

  /// The types with their own codecs hold at most two integers, in fields 1 and 2, and a string.
  void small_message(const TypeTable& table, std::string_view contents, void* value) {
    std::array<std::int64_t, 3> numbers{};
    std::string_view text;
    for (pbf_reader reader = reader_of(contents); reader.next();) {
      if (reader.wire_type() == pbf_wire_type::varint && reader.tag() < numbers.size()) {
        numbers.at(reader.tag()) = reader.get_int64();
      } else if (reader.tag() == (table.shape == Shape::int_or_string ? 3 : 1)) {
        text = bytes(reader);
      } else {
        reader.skip();
      }
    }
    if (contents.empty()) return;
    if (table.shape != Shape::quantity) size_.add_text(text.size());
    try {
      store_small(table, numbers[1], numbers[2], text, value);
    } catch (const Error& error) {
      fail(error.what());
    }
  }

  static void store_small(const TypeTable& table, std::int64_t first, std::int64_t second,
                          std::string_view text, void* value) {
    const auto narrow = static_cast<std::int32_t>(second);
    switch (table.shape) {
      case Shape::quantity:
        as<Quantity>(value) = Quantity::parse(text);
        break;
      case Shape::int_or_string:
        as<IntOrString>(value) = first == 0 ? IntOrString(narrow) : IntOrString(std::string(text));
        break;
      case Shape::time:
        as<Time>(value) = Time::from_unix(first);
        break;
      case Shape::micro_time:
        as<MicroTime>(value) = MicroTime::from_unix(first, narrow);
        break;
      case Shape::duration:
        as<Duration>(value) = Duration(first);
        break;
      default:
        as<RawJson>(value) = RawJson::from_text(std::string(text));
    }
  }

  void expect(const pbf_reader& reader, pbf_wire_type type) const {
    if (reader.wire_type() != type) fail("the field has the wrong protobuf type");
  }

  [[gnu::flatten]] std::int64_t integer(pbf_reader& reader) const {
    expect(reader, pbf_wire_type::varint);
    return reader.get_int64();
  }

  [[gnu::flatten]] std::string_view bytes(pbf_reader& reader) const {
    expect(reader, pbf_wire_type::length_delimited);
    const protozero::data_view view = reader.get_view();
    return {view.data(), view.size()};
  }

  [[noreturn]] void fail(std::string_view cause) const {
    WalkPath path;
    for (const Field* field : std::span(trail_).first(depth_)) path.enter(field->name);
    path.fail(root_, cause);
  }

  const TypeTable& root_;
  DecodedSize size_;
  std::span<const FieldChain> wanted_;
  /// The first `depth_` are the fields that lead to the one being read.
  std::array<const Field*, max_nesting + 1> trail_{};
  std::size_t depth_ = 0;
};

}  // namespace

std::string_view find_protobuf_field(std::string_view message, std::uint32_t number) {
  try {
    pbf_reader reader = reader_of(message);
    if (!reader.next(number, pbf_wire_type::length_delimited)) return {};
    const protozero::data_view view = reader.get_view();
    return {view.data(), view.size()};
  } catch (const protozero::exception&) {
    throw DecodeError(std::string(damaged_protobuf));
  }
}

Envelope open_envelope(std::string_view bytes) {
  if (!bytes.starts_with(protobuf_magic)) {
    throw DecodeError(R"(the input is not Kubernetes protobuf: it does not begin with "k8s\0")");
  }
  bytes.remove_prefix(protobuf_magic.size());
  const std::string_view type = find_protobuf_field(bytes, 1);
  const std::string_view raw = find_protobuf_field(bytes, 2);
  if (raw.data() == nullptr) throw DecodeError(std::string(damaged_protobuf));
  if (!find_protobuf_field(bytes, 3).empty()) {
    throw DecodeError("the protobuf envelope names a content encoding, which is not supported");
  }
  return {.api_version = find_protobuf_field(type, 1),
          .kind = find_protobuf_field(type, 2),
          .raw = raw};
}

std::size_t decode_message(const TypeTable& table, std::string_view bytes, void* value) {
  if (!table.built_in) {
    throw DecodeError(std::string(table.name) + " is not a built-in type, so has no protobuf form");
  }
  return ProtobufDecoder(table).decode_root(bytes, value);
}

void decode_message_parts(const TypeTable& table, std::string_view bytes,
                          std::span<const FieldChain> wanted, void* value) {
  if (!table.built_in || wanted.size() > most_wanted_parts ||
      !ProtobufOutline::of(table).vouches_for(bytes)) {
    decode_message(table, bytes, value);
    return;
  }
  ProtobufDecoder(table).decode_root_parts(bytes, wanted, value);
}

void decode_protobuf(const TypeTable& table, std::string_view bytes, void* value) {
  const Envelope envelope = open_envelope(bytes);
  check_kind(table, envelope.api_version, envelope.kind);
  decode_message(table, envelope.raw, value);
}

}  // namespace kubeloop::detail
