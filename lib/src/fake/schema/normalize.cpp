#include "fake/schema/normalize.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <kubeloop/object/duration_text.hpp>
#include <kubeloop/object/quantity.hpp>
#include <kubeloop/object/time.hpp>
#include <utility>

#include "base/base64.hpp"
#include "object/lookup.hpp"
#include "object/table_walk.hpp"

namespace kubeloop::fake::detail {
namespace {

using kubeloop::detail::Presence;
using kubeloop::detail::Shape;

std::string_view go_name_of_json(const Json& value) {
  if (value.is_string()) return "string";
  if (value.is_number()) return "number";
  if (value.is_bool()) return "bool";
  return value.is_array() ? "array" : "object";
}

std::string go_name_of_type(const kubeloop::detail::TypeTable& table) {
  switch (table.shape) {
    case Shape::boolean:
      return "bool";
    case Shape::int32:
    case Shape::int_or_string:
      return "int32";
    case Shape::int64:
      return "int64";
    case Shape::real:
      return "float64";
    case Shape::optional:
      return go_name_of_type(*table.element);
    case Shape::list:
      return "[]" + go_name_of_type(*table.element);
    case Shape::map:
      return "map[string]" + go_name_of_type(*table.element);
    case Shape::message:
      return std::string(table.name.substr(table.name.find('.') + 1));
    default:
      return "string";
  }
}

// What Go writes for a value that nobody set. Null where that is null.
Json go_zero_of(const Schema& schema) {
  switch (schema.table->shape) {
    case Shape::boolean:
      return false;
    case Shape::int32:
    case Shape::int64:
    case Shape::real:
    case Shape::int_or_string:
      return 0;
    case Shape::string:
      return "";
    case Shape::quantity:
      return "0";
    case Shape::message:
      return JsonObject();
    default:
      return {};
  }
}

bool is_always_written(const kubeloop::detail::Field& field) {
  if (field.sparse) return false;
  const Shape shape = field.type->shape;
  if (shape == Shape::message || shape == Shape::quantity || shape == Shape::int_or_string) {
    return true;
  }
  return field.presence != Presence::omit_zero && shape != Shape::optional;
}

bool is_left_out(const kubeloop::detail::Field* field, const Json& value) {
  if (value.is_null()) return true;
  if (field == nullptr || is_always_written(*field)) return false;
  const Shape shape = field->type->shape;
  if (shape == Shape::optional || shape == Shape::raw_json) return false;
  if (value.is_string()) return value.get_string().empty();
  if (value.is_array()) return value.get_array().empty();
  if (value.is_object()) return value.get_object().empty();
  return value == false || value == 0;
}

void make_whole_numbers_integers(Json& value) {
  if (!value.is_double()) return;
  const double number = value.get_double();
  if (std::abs(number) < 0x1p63 && number == std::trunc(number)) {
    value = static_cast<std::int64_t>(number);
  }
}

class Normalizer {
 public:
  explicit Normalizer(StrayNulls nulls) : nulls_(nulls) {}

  void visit(const Schema& schema, Json& value) {
    if (value.is_uint64() && std::in_range<std::int64_t>(value.get_uint64())) {
      value = static_cast<std::int64_t>(value.get_uint64());
    }
    if (schema.table != nullptr) {
      built_in(schema, value);
    } else {
      custom(schema, value);
    }
  }

  std::vector<std::string> take_unknown() {
    std::ranges::sort(unknown_);
    return std::move(unknown_);
  }

 private:
  template <class Step>
  void descend(Step step, const Schema& schema, Json& value) {
    path_.enter(step);
    visit(schema, value);
    path_.leave();
  }

  void note_unknown(std::string_view key) {
    path_.enter(key);
    unknown_.push_back(path_.to_string());
    path_.leave();
  }

  void custom(const Schema& schema, Json& value) {
    make_whole_numbers_integers(value);
    if (value.is_array()) {
      visit_items(schema.element != nullptr ? *schema.element : Schema::anything(), value);
    }
    if (!value.is_object()) return;
    JsonObject& object = value.get_object();
    for (auto* entry = object.begin(); entry != object.end();) {
      const Schema* member = schema.member(entry->key());
      if (member == nullptr) note_unknown(entry->key());
      if (member == nullptr || is_stray_null(*member, entry->value())) {
        entry = object.stable_erase(entry);
      } else {
        descend(std::string_view(entry->key()), *member, entry->value());
        ++entry;
      }
    }
  }

  [[nodiscard]] bool is_stray_null(const Schema& schema, const Json& value) const {
    return value.is_null() && !schema.nullable && nulls_ == StrayNulls::drop &&
           (schema.source == nullptr || !lookup::has(*schema.source, "default"));
  }

  void visit_items(const Schema& element, Json& list) {
    std::size_t index = 0;
    for (Json& item : list.get_array()) descend(index++, element, item);
  }

  void built_in(const Schema& schema, Json& value) {
    if (value.is_null()) value = go_zero_of(schema);
    if (value.is_null()) return;
    switch (schema.table->shape) {
      case Shape::message:
        expect(value.is_object(), schema, value);
        return message(schema, value.get_object());
      case Shape::map:
        expect(value.is_object(), schema, value);
        for (auto& entry : value.get_object()) {
          descend(std::string_view(entry.key()), *schema.element, entry.value());
        }
        return;
      case Shape::list:
        expect(value.is_array(), schema, value);
        return visit_items(*schema.element, value);
      case Shape::one_of:
        return alternative(schema, value);
      default:
        return scalar(schema, value);
    }
  }

  void message(const Schema& schema, JsonObject& object) {
    const std::string_view outer = std::exchange(struct_name_, schema.table->name);
    for (auto* entry = object.begin(); entry != object.end();) {
      const Schema::Property* property = schema.find(entry->key());
      if (property == nullptr) {
        note_unknown(entry->key());
      } else if (!entry->value().is_null()) {
        descend(property->name, *property->schema, entry->value());
      }
      const bool drop = property == nullptr || is_left_out(property->field, entry->value());
      entry = drop ? object.stable_erase(entry) : entry + 1;
    }
    for (const Schema::Property& property : schema.properties) {
      if (property.field == nullptr || !is_always_written(*property.field)) continue;
      if (object.contains(property.name)) continue;
      Json zero;
      visit(*property.schema, zero);
      if (!zero.is_null()) object.emplace(property.name, std::move(zero));
    }
    struct_name_ = outer;
  }

  void alternative(const Schema& schema, Json& value) {
    for (const Schema::Property& property : schema.properties) {
      const bool is_struct = property.schema->type == Schema::Type::object;
      if (is_struct == value.is_object()) return visit(*property.schema, value);
    }
  }

  void scalar(const Schema& schema, Json& value) {
    const bool is_int32 = value.is_int64() && std::in_range<std::int32_t>(value.get_int64());
    switch (schema.table->shape) {
      case Shape::boolean:
        return expect(value.is_bool(), schema, value);
      case Shape::int32:
        return expect(is_int32, schema, value);
      case Shape::int64:
        return expect(value.is_int64(), schema, value);
      case Shape::int_or_string:
        return expect(is_int32 || value.is_string(), schema, value);
      case Shape::real:
        make_whole_numbers_integers(value);
        return expect(value.is_number(), schema, value);
      case Shape::quantity:
        if (value.is_number()) value = write_json(value);
        [[fallthrough]];
      case Shape::string:
      case Shape::time:
      case Shape::micro_time:
      case Shape::duration:
        expect(value.is_string(), schema, value);
        return canonical_text(schema, value);
      default:
        return;
    }
  }

  static void canonical_text(const Schema& schema, Json& value) {
    const std::string_view text = value.get_string();
    const Shape shape = schema.table->shape;
    if (shape == Shape::quantity) {
      value = Quantity::parse(text).to_string();
    } else if (shape == Shape::time) {
      value = Time::parse(text).to_string();
    } else if (shape == Shape::micro_time) {
      value = MicroTime::parse(text).to_string();
    } else if (shape == Shape::duration) {
      value = format_duration(parse_duration(text));
    } else if (schema.base64) {
      const auto bytes = kubeloop::detail::decode_base64(text);
      if (!bytes) throw DecodeError("illegal base64 data");
      value = kubeloop::detail::encode_base64(*bytes);
    }
  }

  void expect(bool fits, const Schema& schema, const Json& value) const {
    if (fits) return;
    throw DecodeError(fmt::format("json: cannot unmarshal {} into Go struct field {}.{} of type {}",
                                  go_name_of_json(value),
                                  struct_name_.substr(struct_name_.rfind('.') + 1),
                                  path_.to_string(), go_name_of_type(*schema.table)));
  }

  StrayNulls nulls_;
  kubeloop::detail::WalkPath path_;
  std::string_view struct_name_;
  std::vector<std::string> unknown_;
};

void fill_property_defaults(const Schema& schema, JsonObject& object) {
  for (const Schema::Property& property : schema.properties) {
    if (property.default_value.is_null()) continue;
    // In a built-in type, the default "" is only there for list keys.
    if (property.field != nullptr && property.default_value == "") continue;
    if (!object.contains(property.name)) object.emplace(property.name, property.default_value);
  }
}

}  // namespace

std::vector<std::string> normalize(const Schema& schema, Json& value, StrayNulls nulls) {
  Normalizer normalizer(nulls);
  normalizer.visit(schema, value);
  return normalizer.take_unknown();
}

void fill_defaults(const Schema& schema, Json& value) {
  if (value.is_null() && !schema.nullable && schema.source != nullptr) {
    value = lookup::at(*schema.source, "default");
  }
  if (value.is_array() && schema.element != nullptr) {
    for (Json& item : value.get_array()) fill_defaults(*schema.element, item);
  }
  if (!value.is_object() || schema.type != Schema::Type::object) return;
  fill_property_defaults(schema, value.get_object());
  if (schema.set_defaults != nullptr) schema.set_defaults(value);
  for (auto& entry : value.get_object()) {
    if (!entry.value().is_structured() && !entry.value().is_null()) continue;
    if (const Schema* member = schema.member(entry.key())) fill_defaults(*member, entry.value());
  }
}

}  // namespace kubeloop::fake::detail
