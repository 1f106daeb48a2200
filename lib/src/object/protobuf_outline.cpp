#include "object/protobuf_outline.hpp"

#include <algorithm>
#include <initializer_list>
#include <kubeloop/object/quantity.hpp>
#include <map>
#include <mutex>
#include <utility>

#include "object/protobuf.hpp"

namespace kubeloop::detail {

/// Follows the choices of the decoder's `member` and `read`.
class ProtobufOutline::Builder {
 public:
  explicit Builder(std::vector<Slot>& slots) : slots_(slots) {}

  Slot of_struct(const TypeTable& table) {
    if (const auto known = structs_.find(&table); known != structs_.end()) return known->second;
    const Slot whole = reserve(table.wire.empty() ? 0 : table.wire.back().number);
    // Before its fields, which may lead back to it.
    structs_.emplace(&table, whole);
    for (const Field& field : table.wire) {
      const Slot slot = field.wrapped ? message_of({of_value(*field.type)}) : of_value(*field.type);
      slots_.at(whole.first + field.number - 1) = slot;
    }
    return whole;
  }

 private:
  Slot of_value(const TypeTable& table) {
    const Slot integer{.content = Content::integer};
    const Slot text{.content = Content::text};
    switch (table.shape) {
      case Shape::boolean:
      case Shape::int32:
      case Shape::int64:
        return integer;
      case Shape::real:
        return {.content = Content::real};
      case Shape::string:
        return text;
      case Shape::quantity:
        return {.content = Content::quantity};
      case Shape::optional:
        return of_value(*table.element);
      case Shape::list:
        return table.element->shape == Shape::int32 || table.element->shape == Shape::int64
                   ? Slot{.content = Content::integers}
                   : of_value(*table.element);
      case Shape::map: {
        const Slot element = of_value(*table.element);
        return message_of(
            {text, table.element->shape == Shape::list ? message_of({element}) : element});
      }
      case Shape::message:
      case Shape::one_of:
        return of_struct(table);
      case Shape::time:
      case Shape::micro_time:
        return message_of({{.content = Content::unix_seconds}, integer});
      case Shape::int_or_string:
        return message_of({integer, integer, text});
      case Shape::duration:
        return message_of({integer});
      case Shape::raw_json:
      case Shape::json:
      case Shape::dynamic:
        break;
    }
    return message_of({text});
  }

  Slot message_of(std::initializer_list<Slot> fields) {
    const Slot whole = reserve(static_cast<std::uint16_t>(fields.size()));
    std::ranges::copy(fields, slots_.begin() + whole.first);
    return whole;
  }

  Slot reserve(std::uint16_t count) {
    const auto first = static_cast<std::uint32_t>(slots_.size());
    slots_.resize(slots_.size() + count);
    return {.content = Content::message, .count = count, .first = first};
  }

  std::vector<Slot>& slots_;
  std::map<const TypeTable*, Slot> structs_;
};

/// Each step gives false at the first doubt.
class ProtobufOutline::Walk {
 public:
  explicit Walk(const Slot* slots) : slots_(slots) {}

  bool message(Slot outline, const char* at, const char* end, std::size_t depth) {
    if (depth > max_nesting) return false;
    const Slot* slots = slots_ + outline.first;
    while (at != end) {
      std::uint64_t tag = 0;
      if (!varint(at, end, tag)) return false;
      const std::uint64_t index = (tag >> 3U) - 1;
      if (index >= first_reserved_number - 1) return false;
      ++fields;
      if (!field(index < outline.count ? slots[index] : Slot{}, tag & 7U, at, end, depth)) {
        return false;
      }
    }
    return true;
  }

  std::size_t fields = 0;

 private:
  enum WireType : std::uint8_t { variable_width, eight_bytes, length_delimited };
  static constexpr std::uint64_t first_reserved_number = 19'000;
  /// From 1970 to the year 6325, well inside what a Time holds.
  static constexpr std::uint64_t usual_unix_seconds = std::uint64_t{1} << 37U;

  /// Inlined, so that the position stays in a register.
  [[gnu::always_inline]] bool field(Slot slot, std::uint64_t wire_type, const char*& at,
                                    const char* end, std::size_t depth) {
    std::uint64_t value = 0;
    if (wire_type == length_delimited) {
      if (!varint(at, end, value) || std::cmp_greater(value, end - at)) return false;
      const char* start = at;
      at += value;
      if (slot.content == Content::text) return true;
      return slot.content == Content::message ? message(slot, start, at, depth + 1)
                                              : other_bytes(slot.content, start, at);
    }
    if (wire_type == variable_width) {
      return varint(at, end, value) && takes_integer(slot.content, value);
    }
    const bool is_real = slot.content == Content::real || slot.content == Content::unknown;
    if (wire_type != eight_bytes || !is_real || end - at < 8) return false;
    at += 8;
    return true;
  }

  static bool varint(const char*& at, const char* end, std::uint64_t& value) {
    if (at != end && static_cast<unsigned char>(*at) < 0x80) [[likely]] {
      value = static_cast<unsigned char>(*at++);
      return true;
    }
    value = 0;
    for (unsigned shift = 0; at != end && shift < 64; shift += 7) {
      const auto byte = static_cast<unsigned char>(*at++);
      value |= std::uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) return true;
    }
    return false;
  }

  static bool takes_integer(Content content, std::uint64_t value) {
    if (content == Content::unix_seconds) return value < usual_unix_seconds;
    return content == Content::integer || content == Content::integers ||
           content == Content::unknown;
  }

  bool other_bytes(Content content, const char* at, const char* end) {
    if (content == Content::quantity) return quantity({at, end});
    if (content != Content::integers) return content == Content::unknown;
    for (std::uint64_t value = 0; at != end; ++fields) {
      if (!varint(at, end, value)) return false;
    }
    return true;
  }

  /// A short text in field 1, and nothing else.
  static bool quantity(std::string_view contents) {
    if (contents.size() < 2 || contents.size() > 100 || contents[0] != '\n' ||
        contents[1] != static_cast<char>(contents.size() - 2)) {
      return false;
    }
    try {
      static_cast<void>(Quantity::parse(contents.substr(2)));
      return true;
    } catch (const Error&) {
      return false;
    }
  }

  const Slot* slots_;
};

const ProtobufOutline& ProtobufOutline::of(const TypeTable& table) {
  static std::mutex mutex;
  // Never destroyed, since a loop's thread may still be at work while the program exits.
  static auto& outlines = *new std::map<const TypeTable*, ProtobufOutline>();
  const std::scoped_lock lock(mutex);
  if (const auto known = outlines.find(&table); known != outlines.end()) return known->second;
  ProtobufOutline outline;
  outline.root_ = Builder(outline.slots_).of_struct(table);
  return outlines.emplace(&table, std::move(outline)).first->second;
}

bool ProtobufOutline::vouches_for(std::string_view message) const {
  Walk walk(slots_.data());
  return walk.message(root_, message.data(), message.data() + message.size(), 0) &&
         (walk.fields + 1) * most_bytes_of_a_field + message.size() <= max_decoded_bytes;
}

}  // namespace kubeloop::detail
