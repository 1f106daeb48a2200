#include "object/json_text_decoder.hpp"

#include <bitset>
#include <kubeloop/object/codec.hpp>
#include <utility>

#include "base/base64.hpp"
#include "object/default_value.hpp"
#include "object/json_cursor.hpp"
#include "object/json_decoder.hpp"
#include "object/json_text.hpp"
#include "object/kept_fields.hpp"
#include "object/table_walk.hpp"

namespace kubeloop::detail {
namespace {

/// Reads the common shapes itself, and borrows the decoder of documents for single values of the
/// others. It explains no failure: that decoder is asked again, and words the error.
class JsonTextDecoder {
 public:
  JsonTextDecoder(const TypeTable& root, std::string_view text) : cursor_(text), size_(root) {}

  std::size_t decode_root(const TypeTable& table, void* value) {
    const bool has_kind = table.kind != nullptr || table.shape == Shape::dynamic;
    if (has_kind && cursor_.peek() != '{') JsonCursor::give_up();
    decode(table, value, false);
    cursor_.expect_end();
    check_kind(table, api_version_, kind_);
    return size_.bytes();
  }

 private:
  using FieldsSeen = std::bitset<256>;

  void decode(const TypeTable& table, void* value, bool base64) {
    if (table.container != nullptr) table.container->clear(value);
    if (cursor_.take_null()) {
      ++conversions_;
      return;
    }
    switch (table.shape) {
      case Shape::boolean:
        as<bool>(value) = cursor_.boolean();
        return;
      case Shape::int32:
        return integer<std::int32_t>(table, value);
      case Shape::int64:
        return integer<std::int64_t>(table, value);
      case Shape::string:
        if (base64) return bytes(as<std::string>(value));
        return assign_text(as<std::string>(value), counted_text());
      case Shape::int_or_string:
        if (cursor_.peek() != '"') return integer<std::int32_t, IntOrString>(table, value);
        as<IntOrString>(value) = IntOrString(std::string(counted_text()));
        return;
      case Shape::quantity:
        return parsed<Quantity>(table, value);
      case Shape::time:
        return parsed<Time>(table, value);
      case Shape::raw_json:
        as<RawJson>(value) = RawJson::from_text(cursor_.compact_text(size_));
        size_.add_text(as<RawJson>(value).text().size());
        return;
      case Shape::json:
        as<Json>(value) = cursor_.value(size_);
        return;
      case Shape::dynamic:
        return dynamic(as<DynamicObject>(value));
      case Shape::message:
        return table.enumeration == nullptr ? message(table, value) : borrow(table, value);
      case Shape::optional:
        return decode(*table.element, size_.insert(table, value), base64);
      case Shape::list:
        return cursor_.items([&] { decode(*table.element, size_.insert(table, value), base64); });
      case Shape::map:
        return map(table, value, base64);
      case Shape::real:
      case Shape::micro_time:
      case Shape::duration:
      case Shape::one_of:
        return borrow(table, value);
    }
  }

  std::string_view counted_text() {
    const std::string_view text = cursor_.string(scratch_);
    size_.add_text(text.size());
    return text;
  }

  void borrow(const TypeTable& table, void* value) {
    DecodedSize with_document = size_;
    decode_json_part(table, cursor_.value(with_document), value, verbatim_, size_);
  }

  template <class Integer, class Member = Integer>
  void integer(const TypeTable& table, void* value) {
    const std::optional<std::int64_t> number = cursor_.short_integer();
    if (!number) return borrow(table, value);
    if (!std::in_range<Integer>(*number)) JsonCursor::give_up();
    as<Member>(value) = Member(static_cast<Integer>(*number));
  }

  template <class Member>
  void parsed(const TypeTable& table, void* value) {
    if (cursor_.peek() != '"') return borrow(table, value);
    as<Member>(value) = Member::parse(cursor_.string(scratch_));
    ++conversions_;
  }

  void bytes(std::string& target) {
    std::optional<std::string> decoded = decode_base64(cursor_.string(scratch_));
    if (!decoded) JsonCursor::give_up();
    size_.add_text(decoded->size());
    target = std::move(*decoded);
    ++conversions_;
  }

  void map(const TypeTable& table, void* value, bool base64) {
    std::size_t count = 0;
    cursor_.members([&](std::string_view key) {
      void* element = size_.insert(table, value, key);
      if (table.container->size(value) != ++count) JsonCursor::give_up();
      decode(*table.element, element, base64);
    });
  }

  void message(const TypeTable& table, void* value) {
    FieldsSeen seen;
    if (table.fields.size() > seen.size()) JsonCursor::give_up();
    const bool was_verbatim = std::exchange(verbatim_, verbatim_ || table.verbatim);
    const bool keeps_spellings = verbatim_ && table.unknown_offset >= 0;
    const bool is_root = cursor_.depth() == 0;
    // Only at the root does the encoder write the type by itself.
    const bool implies_type = table.kind != nullptr && (!verbatim_ || is_root);
    std::size_t next = 0;
    cursor_.members([&](std::string_view key) {
      const bool implied = implies_type && (key == "apiVersion" || key == "kind");
      if (implied && is_root) note_type(key);
      const std::size_t index = find_field(table, key, next);
      if (index == table.fields.size())
        return implied ? cursor_.skip() : unknown(table, key, value);
      if (seen[index]) JsonCursor::give_up();
      seen[index] = true;
      next = index + 1;
      const Field& field = table.fields[index];
      keeps_spellings ? spelled_field(table, field, value)
                      : decode(*field.type, field.in(value), field.base64);
    });
    if (keeps_spellings) keep_absences(table, seen, value);
    verbatim_ = was_verbatim;
  }

  /// Keys mostly come in the table's order, so the search starts at `next`.
  static std::size_t find_field(const TypeTable& table, std::string_view key, std::size_t next) {
    const std::size_t count = table.fields.size();
    for (std::size_t tried = 0; tried < count; ++tried, ++next) {
      if (next == count) next = 0;
      if (table.fields[next].name == key) return next;
    }
    return count;
  }

  /// Looks ahead, since the struct may also have a member of that name.
  void note_type(std::string_view key) {
    JsonCursor ahead = cursor_;
    (key == "kind" ? kind_ : api_version_) = text_or_null(ahead);
  }

  std::string_view text_or_null(JsonCursor& cursor) {
    return cursor.take_null() ? std::string_view() : cursor.string(scratch_);
  }

  void unknown(const TypeTable& table, std::string_view key, void* value) {
    if (table.others_offset >= 0) return keep_member(other_fields_of(table, value), key);
    if (table.unknown_offset >= 0) return keep_member(size_.kept_fields(table, value).json, key);
    cursor_.skip();
  }

  void keep_member(JsonObject& object, std::string_view key) {
    size_.add_json_member(object, key);
    if (!object.emplace(key, cursor_.value(size_)).second) JsonCursor::give_up();
  }

  void spelled_field(const TypeTable& table, const Field& field, void* value) {
    const JsonCursor::Mark start = cursor_.mark();
    const std::size_t conversions = conversions_;
    decode(*field.type, field.in(value), field.base64);
    const bool literal = conversions_ == conversions && cursor_.is_compact_since(start);
    if (literal && !is_zero(*field.type, field.in(value))) return;
    if (!may_need_spelling(field, value, true)) return;
    const Json read = cursor_.value_at(start, size_);
    keep_spelling(table, field, &read, value, size_);
  }

  void keep_absences(const TypeTable& table, const FieldsSeen& seen, void* value) {
    for (std::size_t index = 0; index < table.fields.size(); ++index) {
      const Field& field = table.fields[index];
      if (!seen[index] && may_need_spelling(field, value, false)) {
        keep_spelling(table, field, nullptr, value, size_);
      }
    }
  }

  void dynamic(DynamicObject& target) {
    target.api_version.clear();
    target.kind.clear();
    bool has_metadata = false;
    cursor_.members([&](std::string_view key) {
      if (key == "apiVersion") {
        target.api_version = text_or_null(cursor_);
      } else if (key == "kind") {
        target.kind = text_or_null(cursor_);
      } else if (key == "metadata") {
        if (std::exchange(has_metadata, true)) JsonCursor::give_up();
        decode(ObjectMeta::kubeloop_table, &target.metadata, false);
      } else {
        keep_member(target.content, key);
      }
    });
    ++conversions_;
  }

  JsonCursor cursor_;
  DecodedSize size_;
  std::string scratch_;
  /// What the root says that it is.
  std::string api_version_;
  std::string kind_;
  /// Counts the values that the encoder might not write as they were read.
  std::size_t conversions_ = 0;
  bool verbatim_ = false;
};

}  // namespace

std::optional<std::size_t> decode_json_text_directly(const TypeTable& table, std::string_view text,
                                                     void* value) {
  try {
    return JsonTextDecoder(table, text).decode_root(table, value);
  } catch (const TooLargeToDecode&) {
    throw;
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::size_t decode_json_text(const TypeTable& table, std::string_view text, void* value) {
  if (const auto bytes = decode_json_text_directly(table, text, value)) return *bytes;
  restore_default(table, value);
  DecodedSize document(table);
  return decode_json_document(table, parse_json_within(text, document), value);
}

bool json_text_has_kind(std::string_view text, std::string_view kind) {
  try {
    JsonCursor cursor(text);
    bool found = false;
    cursor.members([&](std::string_view key) {
      if (key != "kind") return cursor.skip();
      DecodedSize size;
      found = cursor.value(size) == boost::json::string(kind);
    });
    cursor.expect_end();
    return found;
  } catch (const DecodeError&) {
    // It is JSON of another sort, or this says what is wrong.
    parse_json(text);
    return false;
  }
}

}  // namespace kubeloop::detail
