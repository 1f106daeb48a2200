#include "fake/schema/validation.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "fake/schema/pattern.hpp"
#include "object/field_set.hpp"
#include "object/json_diff.hpp"
#include "object/lookup.hpp"

namespace kubeloop::fake::detail {
namespace {

using kubeloop::detail::FieldSet;

std::string_view schema_type_of(const Json& value) {
  if (value.is_string()) return "string";
  if (value.is_object()) return "object";
  if (value.is_array()) return "array";
  if (value.is_bool()) return "boolean";
  if (value.is_null()) return "null";
  return value.is_int64() ? "integer" : "number";
}

bool has_schema_type(Schema::Type type, const Json& value) {
  switch (type) {
    case Schema::Type::boolean:
      return value.is_bool();
    case Schema::Type::integer:
      return value.is_int64();
    case Schema::Type::number:
      return value.is_number();
    case Schema::Type::string:
      return value.is_string();
    case Schema::Type::number_or_string:
      return value.is_int64() || value.is_string();
    case Schema::Type::array:
      return value.is_array();
    case Schema::Type::object:
      return value.is_object();
    case Schema::Type::any:
      break;
  }
  return true;
}

std::partial_ordering compare_numbers(const Json& left, const Json& right) {
  if (left.is_int64() && right.is_int64()) return left.get_int64() <=> right.get_int64();
  return left.to_number<double>() <=> right.to_number<double>();
}

bool is_multiple(const Json& value, const Json& factor) {
  if (value.is_int64() && lookup::integer(factor) > 0) {
    return value.get_int64() % factor.get_int64() == 0;
  }
  const double times = value.to_number<double>() / factor.to_number<double>();
  return std::abs(times - std::round(times)) <= 1e-9 * std::abs(times);
}

class ValueValidator {
 public:
  explicit ValueValidator(std::string path) : path_(std::move(path)) {}

  void visit(const Schema& schema, const Json& value, const Json* before) {
    if (before != nullptr && *before == value) return;
    if (value.is_null() && schema.nullable) return;
    if (schema.source != nullptr && !check_type(schema, value)) return;
    check_alternatives(schema, value);
    if (schema.source == nullptr) return;
    const Json& choices = lookup::at(*schema.source, "enum");
    const auto is_value = [&](const Json& choice) {
      return kubeloop::detail::same_json(choice, value);
    };
    if (choices.is_array() && std::ranges::none_of(choices.get_array(), is_value)) {
      causes_.push_back(Cause::unsupported(path_, value, choices.get_array()));
    }
    if (value.is_string()) check_string(schema, value);
    if (value.is_number()) check_number(*schema.source, value);
    if (value.is_array()) check_list(schema, value.get_array(), before);
    if (value.is_object()) check_object(schema, value, before);
  }

  Causes take() { return std::move(causes_); }

 private:
  void fail(const Json& value, std::string_view rule) {
    causes_.push_back(Cause::invalid(path_, value, fmt::format("{} in body {}", path_, rule)));
  }

  void fail_type(std::string_view wanted, std::string_view found) {
    causes_.push_back(Cause::wrong_type(
        path_, Json(found),
        fmt::format("{} in body must be of type {}: {}", path_, wanted, write_json(Json(found)))));
  }

  void fail_alternatives(std::string_view rule) {
    causes_.push_back(Cause::invalid("<nil>", "", fmt::format("\"{}\" {}", path_, rule)));
  }

  [[nodiscard]] std::string path_to(std::string_view key) const {
    return path_.empty() ? std::string(key) : fmt::format("{}.{}", path_, key);
  }

  bool check_type(const Schema& schema, const Json& value) {
    if (has_schema_type(schema.type, value)) return true;
    fail_type(schema.type == Schema::Type::number_or_string ? "integer,string"
                                                            : lookup::text(*schema.source, "type"),
              schema_type_of(value));
    return false;
  }

  [[nodiscard]] Causes attempt(const Schema& schema, const Json& value) const {
    return validate_value(schema, value, nullptr, path_);
  }

  // Returns how many of the schemas the value fits. If none, says why it misses the first.
  std::size_t count_fits(const std::vector<const Schema*>& schemas, const Json& value) {
    const auto fits = std::ranges::count_if(
        schemas, [&](const Schema* schema) { return attempt(*schema, value).empty(); });
    if (fits == 0) visit(*schemas.front(), value, nullptr);
    return static_cast<std::size_t>(fits);
  }

  void check_alternatives(const Schema& schema, const Json& value) {
    const std::size_t known = causes_.size();
    for (const Schema* part : schema.all_of) visit(*part, value, nullptr);
    if (causes_.size() > known && schema.source != nullptr) {
      fail_alternatives("must validate all the schemas (allOf)");
    }
    if (!schema.any_of.empty() && count_fits(schema.any_of, value) == 0) {
      fail_alternatives("must validate at least one schema (anyOf)");
    }
    if (const std::size_t fits = schema.one_of.empty() ? 1 : count_fits(schema.one_of, value);
        fits != 1) {
      fail_alternatives("must validate one and only one schema (oneOf). Found " +
                        (fits == 0 ? "none valid" : fmt::format("{} valid alternatives", fits)));
    }
    if (schema.must_not != nullptr && attempt(*schema.must_not, value).empty()) {
      fail_alternatives("must not validate the schema (not)");
    }
  }

  void check_string(const Schema& schema, const Json& value) {
    const Json& rules = *schema.source;
    const std::string_view text = value.get_string();
    const std::int64_t length = std::ranges::count_if(
        text, [](char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) != 0x80U; });
    const std::int64_t most = lookup::integer(rules, "maxLength");
    const std::int64_t least = lookup::integer(rules, "minLength");
    if (lookup::has(rules, "maxLength") && length > most) {
      causes_.push_back(Cause::too_long(path_, static_cast<std::size_t>(most)));
    } else if (length < least) {
      fail(value, fmt::format("should be at least {} chars long", least));
    } else if (schema.pattern != nullptr && !schema.pattern->matches(text)) {
      fail(value, fmt::format("should match '{}'", lookup::text(rules, "pattern")));
    }
    const std::string_view format = lookup::text(rules, "format");
    if (!format.empty() && !fits_format(format, text)) fail_type(format, text);
  }

  void check_number(const Json& rules, const Json& value) {
    if (const Json& factor = lookup::at(rules, "multipleOf");
        factor.is_number() && !is_multiple(value, factor)) {
      fail(value, "should be a multiple of " + write_json(factor));
    }
    check_bound(value, lookup::at(rules, "minimum"), lookup::flag(rules, "exclusiveMinimum"), true);
    check_bound(value, lookup::at(rules, "maximum"), lookup::flag(rules, "exclusiveMaximum"),
                false);
  }

  void check_bound(const Json& value, const Json& bound, bool exclusive, bool is_lower) {
    if (!bound.is_number()) return;
    const auto order = is_lower ? compare_numbers(value, bound) : compare_numbers(bound, value);
    if (exclusive ? std::is_gt(order) : std::is_gteq(order)) return;
    fail(value, fmt::format("should be {} than {}{}", is_lower ? "greater" : "less",
                            exclusive ? "" : "or equal to ", write_json(bound)));
  }

  void check_size(std::size_t size, const Json& least, const Json& most, std::string_view noun) {
    const auto count = static_cast<std::int64_t>(size);
    if (count < lookup::integer(least)) {
      fail(count, fmt::format("should have at least {} {}", lookup::integer(least), noun));
    }
    if (most.is_int64() && count > most.get_int64()) {
      causes_.push_back(Cause::too_many(path_, size, static_cast<std::size_t>(most.get_int64())));
    }
  }

  void check_list(const Schema& schema, const JsonArray& list, const Json* before) {
    check_size(list.size(), lookup::at(*schema.source, "minItems"),
               lookup::at(*schema.source, "maxItems"), "items");
    if (schema.element == nullptr) return;
    std::map<std::string, const Json*> earlier;
    if (before != nullptr && !schema.keys.empty()) {
      for (const Json& item : lookup::items(*before)) {
        earlier.emplace(FieldSet::value_step(schema.keys_of(item)), &item);
      }
    }
    std::set<std::string> seen;
    const std::size_t length = path_.size();
    for (std::size_t index = 0; index < list.size(); ++index) {
      path_ += fmt::format("[{}]", index);
      const Json* was = nullptr;
      if (schema.type == Schema::Type::array && !schema.atomic) {
        const Json identity = schema.keys.empty() ? list[index] : schema.keys_of(list[index]);
        const auto [step, is_new] = seen.insert(FieldSet::value_step(identity));
        if (!is_new) causes_.push_back(Cause::duplicate(path_, identity));
        if (const auto found = earlier.find(*step); found != earlier.end()) was = found->second;
      }
      visit(*schema.element, list[index], was);
      path_.resize(length);
    }
  }

  void check_object(const Schema& schema, const Json& value, const Json* before) {
    const JsonObject& object = value.get_object();
    check_size(object.size(), lookup::at(*schema.source, "minProperties"),
               lookup::at(*schema.source, "maxProperties"), "properties");
    const std::size_t length = path_.size();
    for (const auto& entry : object) {
      const Schema* member = schema.member(entry.key());
      if (member == nullptr) continue;
      path_.append(length == 0 ? "" : ".").append(entry.key());
      visit(*member, entry.value(),
            before != nullptr ? lookup::members(*before).if_contains(entry.key()) : nullptr);
      path_.resize(length);
    }
    for (const Json& name : lookup::items(*schema.source, "required")) {
      if (object.contains(lookup::text(name))) continue;
      causes_.push_back(Cause::required(path_to(lookup::text(name))));
    }
    if (!schema.is_resource) return;
    for (const char* name : {"apiVersion", "kind"}) {
      if (lookup::text(value, name).empty()) causes_.push_back(Cause::required(path_to(name)));
    }
  }

  std::string path_;
  Causes causes_;
};

}  // namespace

Causes validate_value(const Schema& schema, const Json& value, const Json* before,
                      std::string path) {
  ValueValidator validator(std::move(path));
  validator.visit(schema, value, before);
  return validator.take();
}

}  // namespace kubeloop::fake::detail
