#include "object/json_decoder.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <kubeloop/object/codec.hpp>
#include <kubeloop/object/duration_text.hpp>

#include "base/base64.hpp"
#include "object/json_encoder.hpp"
#include "object/kept_fields.hpp"
#include "object/table_walk.hpp"

namespace kubeloop::detail {
namespace {

std::string_view json_kind_name(const Json& json) {
  if (json.is_string()) return "a string";
  if (json.is_number()) return "a number";
  if (json.is_bool()) return "a boolean";
  if (json.is_array()) return "a list";
  return json.is_object() ? "an object" : "null";
}

/// Whether the structs inside a field that is not zero keep their own spellings.
bool is_spelled_within(const TypeTable& type) {
  return type.element != nullptr ? is_spelled_within(*type.element) : type.shape == Shape::message;
}

void keep_spellings(const TypeTable& table, const JsonObject& object, void* value,
                    DecodedSize& size) {
  for (const Field& field : table.fields) {
    const Json* read = object.if_contains(field.name);
    if (may_need_spelling(field, value, read != nullptr)) {
      keep_spelling(table, field, read, value, size);
    }
  }
}

class JsonDecoder {
 public:
  JsonDecoder(const TypeTable& root, DecodedSize& size) : root_(root), size_(size) {}

  void decode_root(const Json& json, void* value) {
    if (root_.kind != nullptr || root_.shape == Shape::dynamic) {
      const JsonObject& object = object_of(json);
      check_kind(root_, text_at(object, "apiVersion"), text_at(object, "kind"));
    }
    decode(root_, json, value, false);
  }

  void decode_part(const Json& json, void* value, bool verbatim) {
    verbatim_ = verbatim;
    decode(root_, json, value, false);
  }

 private:
  void decode(const TypeTable& table, const Json& json, void* value, bool base64) {
    if (path_.depth() > max_nesting) path_.fail(root_, "the value is nested too deeply");
    if (table.container != nullptr) table.container->clear(value);
    if (json.is_null()) return;
    switch (table.shape) {
      case Shape::boolean:
        if (!json.is_bool()) mismatch("true or false", json);
        as<bool>(value) = json.get_bool();
        break;
      case Shape::int32:
        as<std::int32_t>(value) = integer_of<std::int32_t>(json);
        break;
      case Shape::int64:
        as<std::int64_t>(value) = integer_of<std::int64_t>(json);
        break;
      case Shape::real:
        if (!json.is_number()) mismatch("a number", json);
        as<double>(value) = json.to_number<double>();
        break;
      case Shape::string:
        as<std::string>(value) = base64 ? bytes_of(json) : std::string(text_of(json));
        size_.add_text(as<std::string>(value).size());
        break;
      case Shape::quantity:
        as<Quantity>(value) = parsed(json.is_number() ? write_json(json) : text_of(json),
                                     [](std::string_view text) { return Quantity::parse(text); });
        break;
      case Shape::int_or_string:
        if (json.is_string()) size_.add_text(json.get_string().size());
        as<IntOrString>(value) = json.is_string() ? IntOrString(std::string(text_of(json)))
                                                  : IntOrString(integer_of<std::int32_t>(json));
        break;
      case Shape::time:
        as<Time>(value) = parsed(text_of(json), &Time::parse);
        break;
      case Shape::micro_time:
        as<MicroTime>(value) = parsed(text_of(json), &MicroTime::parse);
        break;
      case Shape::duration:
        as<Duration>(value) = parsed(text_of(json), &parse_duration);
        break;
      case Shape::raw_json:
        as<RawJson>(value) = RawJson::from_value(json);
        size_.add_text(as<RawJson>(value).text().size());
        break;
      case Shape::json:
        size_.add_json(json);
        as<Json>(value) = json;
        break;
      case Shape::dynamic:
        dynamic(object_of(json), as<DynamicObject>(value));
        break;
      case Shape::message:
        if (table.enumeration != nullptr) {
          enumerator(*table.enumeration, text_of(json), value);
        } else {
          message(table, object_of(json), value);
        }
        break;
      case Shape::one_of:
        one_of(table, json, value);
        break;
      case Shape::optional:
        decode(*table.element, json, size_.insert(table, value), base64);
        break;
      case Shape::list:
        list(table, json, value, base64);
        break;
      case Shape::map:
        for (const auto& entry : object_of(json)) {
          void* element = size_.insert(table, value, entry.key());
          descend(entry.key(), *table.element, entry.value(), element, base64);
        }
        break;
    }
  }

  template <class Step>
  void descend(Step step, const TypeTable& table, const Json& json, void* value, bool base64) {
    path_.enter(step);
    decode(table, json, value, base64);
    path_.leave();
  }

  void list(const TypeTable& table, const Json& json, void* value, bool base64) {
    if (!json.is_array()) mismatch("a list", json);
    std::size_t index = 0;
    for (const Json& item : json.get_array()) {
      descend(index++, *table.element, item, size_.insert(table, value), base64);
    }
  }

  void enumerator(const EnumAccess& enumeration, std::string_view text, void* value) const {
    const auto found = std::ranges::find(enumeration.names, text);
    if (found == enumeration.names.end()) {
      path_.fail(root_, fmt::format("expected one of {}", fmt::join(enumeration.names, ", ")));
    }
    enumeration.set(value, static_cast<std::size_t>(found - enumeration.names.begin()));
  }

  void message(const TypeTable& table, const JsonObject& object, void* value) {
    const bool was_verbatim = std::exchange(verbatim_, verbatim_ || table.verbatim);
    // Only at the root does the encoder write the type by itself.
    const bool implies_type = table.kind != nullptr && (!verbatim_ || path_.depth() == 0);
    for (const auto& entry : object) {
      const std::string_view key = entry.key();
      if (const Field* field = table.find(key)) {
        descend(key, *field->type, entry.value(), field->in(value), field->base64);
      } else if (implies_type && (key == "apiVersion" || key == "kind")) {
        continue;
      } else if (table.others_offset >= 0) {
        keep_member(other_fields_of(table, value), key, entry.value());
      } else if (table.unknown_offset >= 0) {
        keep_member(size_.kept_fields(table, value).json, key, entry.value());
      }
    }
    if (verbatim_ && table.unknown_offset >= 0) keep_spellings(table, object, value, size_);
    verbatim_ = was_verbatim;
  }

  void keep_member(JsonObject& object, std::string_view key, const Json& json) {
    size_.add_json_member(object, key);
    size_.add_json(json);
    object[key] = json;
  }

  void one_of(const TypeTable& table, const Json& json, void* value) {
    for (const Field& field : table.fields) {
      if ((field.type->shape == Shape::optional) == json.is_object()) {
        decode(*field.type, json, field.in(value), false);
      } else if (field.type->shape == Shape::boolean) {
        // A schema for additional properties allows them.
        as<bool>(field.in(value)) = true;
      }
    }
  }

  void dynamic(const JsonObject& object, DynamicObject& target) {
    target.api_version = text_at(object, "apiVersion");
    target.kind = text_at(object, "kind");
    for (const auto& entry : object) {
      const std::string_view key = entry.key();
      if (key == "metadata") {
        descend(key, ObjectMeta::kubeloop_table, entry.value(), &target.metadata, false);
      } else if (key != "apiVersion" && key != "kind") {
        keep_member(target.content, key, entry.value());
      }
    }
  }

  [[noreturn]] void mismatch(std::string_view expected, const Json& json) const {
    const bool unquoted = expected == "a string" && (json.is_number() || json.is_bool());
    path_.fail(root_, fmt::format("expected {}, found {}{}", expected, json_kind_name(json),
                                  unquoted ? "; put the value in quotes" : ""));
  }

  [[nodiscard]] const JsonObject& object_of(const Json& json) const {
    if (!json.is_object()) mismatch("an object", json);
    return json.get_object();
  }

  [[nodiscard]] std::string_view text_of(const Json& json) const {
    if (!json.is_string()) mismatch("a string", json);
    return json.get_string();
  }

  std::string_view text_at(const JsonObject& object, std::string_view key) {
    const Json* json = object.if_contains(key);
    if (json == nullptr || json->is_null()) return {};
    path_.enter(key);
    const std::string_view text = text_of(*json);
    path_.leave();
    return text;
  }

  [[nodiscard]] std::string bytes_of(const Json& json) const {
    std::optional<std::string> bytes = decode_base64(text_of(json));
    if (!bytes) path_.fail(root_, "the value is not base64");
    return std::move(*bytes);
  }

  template <class Integer>
  [[nodiscard]] Integer integer_of(const Json& json) const {
    if (!json.is_number()) mismatch("an integer", json);
    boost::system::error_code error;
    const auto number = json.to_number<Integer>(error);
    if (error) {
      path_.fail(root_, fmt::format("the number is not a {}-bit integer", sizeof(Integer) * 8));
    }
    return number;
  }

  template <class Parse>
  std::invoke_result_t<Parse, std::string_view> parsed(std::string_view text, Parse parse) const {
    try {
      return parse(text);
    } catch (const DecodeError& error) {
      path_.fail(root_, error.what());
    }
  }

  const TypeTable& root_;
  DecodedSize& size_;
  WalkPath path_;
  bool verbatim_ = false;
};

}  // namespace

std::size_t decode_json_document(const TypeTable& table, const Json& json, void* value) {
  DecodedSize size(table);
  JsonDecoder(table, size).decode_root(json, value);
  return size.bytes();
}

void decode_json(const TypeTable& table, const Json& json, void* value) {
  decode_json_document(table, json, value);
}

void decode_json_part(const TypeTable& table, const Json& json, void* value, bool verbatim,
                      DecodedSize& size) {
  JsonDecoder(table, size).decode_part(json, value, verbatim);
}

bool may_need_spelling(const Field& field, const void* object, bool present) {
  if (!present && field.presence == Presence::omit_zero) return false;
  return !is_spelled_within(*field.type) || is_zero(*field.type, field.in(object));
}

void keep_spelling(const TypeTable& table, const Field& field, const Json* read, void* object,
                   DecodedSize& size) {
  std::optional<Json> canonical = canonical_json_field(table, field, object);
  if (read != nullptr ? canonical && *canonical == *read : !canonical) return;
  // In a vector that doubles.
  size.add(2 * sizeof(KeptFields::Spelling));
  if (read != nullptr) size.add_json(*read);
  if (canonical) size.add_json(*canonical);
  auto& spelling = size.kept_fields(table, object)
                       .spellings.emplace_back(KeptFields::Spelling{
                           .field = &field, .read = {}, .canonical = std::move(canonical)});
  if (read != nullptr) spelling.read.emplace(*read, boost::json::storage_ptr());
}

}  // namespace kubeloop::detail
