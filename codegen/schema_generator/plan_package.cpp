#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/quote.hpp"
#include "cpp_text.hpp"
#include "package.hpp"

namespace kubeloop::codegen {
namespace {

/// How a type says that it is absent.
enum class Absence : std::uint8_t {
  /// It cannot, and its zero is as good a value as any.
  scalar,
  text,
  /// It has an unset state.
  own,
  collection,
  structure,
  /// A struct that is not yet complete.
  recursive,
};

struct CppType {
  std::string name{};
  Absence absence{};
  bool base64 = false;
};

std::string optional_of(const CppType& type) {
  const bool boxed = type.absence == Absence::structure || type.absence == Absence::recursive;
  return (boxed ? "kubeloop::Box<" : "std::optional<") + type.name + '>';
}

std::string member_type(const CppType& type, const Schema& schema, bool required) {
  bool plain = false;
  if (type.absence == Absence::own) plain = true;
  if (type.absence == Absence::text || type.absence == Absence::structure) {
    plain = required && !schema.flag("nullable");
  }
  if (type.absence == Absence::collection) {
    plain = !schema.flag("nullable") && !schema.has_telling_default();
  }
  return plain ? type.name : optional_of(type);
}

std::string merge_option(const Schema& schema) {
  const std::string_view list = schema.text("x-kubernetes-list-type");
  if (list == "set") return ".as_set()";
  if (list == "map") {
    const auto keys = schema.texts("x-kubernetes-list-map-keys");
    return ".merge_keys(" + literal(fmt::format("{}", fmt::join(keys, ","))) + ')';
  }
  return schema.text("x-kubernetes-map-type") == "atomic" ? ".atomic()" : "";
}

std::string member_description(const Schema& schema, const CppType& type, bool required) {
  std::string text(schema.text("description"));
  text.erase(text.find_last_not_of(" \r\n") + 1);
  std::vector<std::string> facts;
  if (required) facts.emplace_back("Required.");
  if (schema.has_telling_default())
    facts.push_back("Default: " + write_json(*schema.keyword("default")) + '.');
  if (type.base64) facts.emplace_back("Raw bytes, not base64.");
  return fmt::format("{}{}{}", text, text.empty() ? "" : "\n", fmt::join(facts, " "));
}

void check_default(const Schema& schema) {
  const Json* value = schema.keyword("default");
  const std::string_view type = schema.text("type");
  if (value == nullptr || schema.is_int_or_string()) return;
  const bool misfits = (type == "string" && !value->is_string()) ||
                       (type == "boolean" && !value->is_bool()) ||
                       ((type == "integer" || type == "number") && !value->is_number());
  // The OpenAPI of Kubernetes itself gives `{}` as the default of a time.
  if (misfits && schema.reference().empty()) {
    throw InputFault(*value, fmt::format("the default is no {}; check its quotes", type));
  }
}

bool is_type_meta(std::string_view name) {
  return name == "apiVersion" || name == "kind" || name == "metadata";
}

class PackagePlanner {
 public:
  PackagePlanner(std::span<const KindSource> kinds, const BuiltInTypes& built_in)
      : kinds_(kinds), built_in_(built_in) {}

  Package plan() && {
    const ApiResource& resource = kinds_.front().resource;
    const std::string group = value_name(resource.group.empty() ? "core" : resource.group);
    const std::string version = value_name(resource.version);
    package_.file_name = group + '_' + version;
    package_.cpp_namespace = group + "::" + version;
    package_.api_version = resource.api_version();
    package_.includes.insert("kubeloop/object/generated_type.hpp");
    // Kinds have the first pick of names.
    for (const KindSource& kind : kinds_) {
      const Known known{.name = types_.claim(type_name(kind.resource.kind)), .kind = &kind};
      if (!known_.emplace(&kind.schema.node(), known).second) {
        throw InputFault(kind.schema.node(), "two kinds of one version share this schema");
      }
    }
    for (const KindSource& kind : kinds_) {
      const auto type = kind.schema.text("type");
      if (type.empty() ? !kind.schema.is_open() : type != "object") {
        throw InputFault(kind.schema.node(), "the schema of a kind needs type: object");
      }
      in_crd_ = !kind.crd.empty();
      struct_type(kind.schema, {});
    }
    return std::move(package_);
  }

 private:
  struct Known {
    std::string name{};
    const KindSource* kind = nullptr;
    bool begun = false;
    bool complete = false;
  };

  /// `name` is for any type that has to be made.
  CppType type_of(const Schema& schema, const std::string& name) {
    if (++depth_ > max_nesting) {
      throw InputFault(schema.node(), fmt::format("schemas nest more than {} deep", max_nesting));
    }
    check_default(schema);
    std::optional<CppType> type = referenced_type(schema);
    if (!type) {
      const std::string& reference = schema.reference();
      type = described_type(
          schema, reference.empty() ? name : type_name(reference.substr(reference.rfind('.') + 1)));
    }
    --depth_;
    return std::move(*type);
  }

  std::optional<CppType> referenced_type(const Schema& schema) {
    const std::string& reference = schema.reference();
    if (reference.empty()) return std::nullopt;
    if (reference.ends_with(".meta.v1.MicroTime"))
      return CppType{"kubeloop::MicroTime", Absence::own};
    if (reference.ends_with(".RawExtension") || reference.ends_with(".meta.v1.FieldsV1")) {
      return CppType{"kubeloop::Json", Absence::own};
    }
    // Whoever generates a stable group wants this server's fields, and not kubeloop's.
    if (reference.starts_with(kinds_.front().schema_prefix) &&
        !kinds_.front().schema_prefix.empty()) {
      return std::nullopt;
    }
    const auto type = built_in_.named(reference);
    return type ? std::optional(reuse(*type)) : std::nullopt;
  }

  CppType reuse(const BuiltInType& type) {
    package_.includes.insert(type.header);
    return {type.cpp_name, Absence::structure};
  }

  CppType described_type(const Schema& schema, const std::string& name) {
    if (schema.is_quantity()) return {"kubeloop::Quantity", Absence::own};
    if (schema.is_int_or_string()) return {"kubeloop::IntOrString", Absence::scalar};
    const std::string_view type = schema.text("type");
    if (type == "boolean") return {"bool", Absence::scalar};
    if (type == "number") return {"double", Absence::scalar};
    if (type == "integer") {
      return {schema.text("format") == "int32" ? "std::int32_t" : "std::int64_t", Absence::scalar};
    }
    if (type == "string") return string_type(schema, name);
    if (type == "array") return list_type(schema, name);
    if (type == "object") return object_type(schema, name);
    if (!type.empty()) {
      throw InputFault(
          *schema.keyword("type"),
          detail::quote(type) + " is none of object, array, string, integer, number and boolean");
    }
    if (in_crd_ && !schema.is_open()) {
      throw InputFault(schema.node(),
                       "this schema needs a type, or x-kubernetes-preserve-unknown-fields: true");
    }
    return {"kubeloop::Json", Absence::own};
  }

  CppType string_type(const Schema& schema, const std::string& name) {
    const std::string_view format = schema.text("format");
    if (format == "date-time") return {"kubeloop::Time", Absence::own};
    auto values = schema.texts("enum");
    if (!values.empty() && with_constants_.insert(&schema.node()).second) {
      std::ranges::sort(values);
      values.erase(std::ranges::unique(values).begin(), values.end());
      package_.constants.push_back({.name = types_.claim(name), .values = std::move(values)});
    }
    return {"std::string", Absence::text, format == "byte"};
  }

  CppType element_type(const Schema& schema, const std::string& name) {
    CppType element = type_of(schema, name);
    if (schema.flag("nullable") && element.name != "kubeloop::Json")
      element.name = optional_of(element);
    return element;
  }

  CppType list_type(const Schema& schema, const std::string& name) {
    const std::optional<Schema> items = schema.below("items");
    if (!items && in_crd_ && !schema.is_open())
      throw InputFault(schema.node(), "an array needs items");
    CppType item = items ? element_type(*items, name) : CppType{"kubeloop::Json"};
    // std::vector<bool> has no elements to point at.
    if (item.name == "bool") item.name = optional_of(item);
    return {"std::vector<" + item.name + '>', Absence::collection, item.base64};
  }

  CppType object_type(const Schema& schema, const std::string& name) {
    const std::vector<std::string_view> names = schema.property_names();
    if (known_.contains(&schema.node())) return struct_type(schema, name);
    if (schema.flag("x-kubernetes-embedded-resource")) {
      if (!std::ranges::all_of(names, &is_type_meta)) return struct_type(schema, name);
      return {"kubeloop::DynamicObject", Absence::structure};
    }
    if (names.empty()) {
      if (const std::optional<Schema> values = schema.below("additionalProperties")) {
        const CppType value = element_type(*values, name);
        return {"std::map<std::string, " + value.name + '>', Absence::collection, value.base64};
      }
      if (schema.is_open()) return {"kubeloop::Json", Absence::own};
    }
    const auto match = schema.reference().empty() ? built_in_.matching(schema) : std::nullopt;
    return match ? reuse(*match) : struct_type(schema, name);
  }

  CppType struct_type(const Schema& schema, const std::string& name) {
    Known& known = known_[&schema.node()];
    if (known.complete) return {known.name, Absence::structure};
    if (known.begun) {
      package_.declared_first.insert(known.name);
      return {known.name, Absence::recursive};
    }
    known.begun = true;
    if (known.name.empty()) known.name = types_.claim(name);
    StructPlan plan{.name = known.name, .open = schema.is_open(), .kind = known.kind};
    // Any other struct has one use, whose member bears the description.
    if (known.kind != nullptr || !schema.reference().empty()) {
      const Json* description = member_of(schema.node(), "description");
      if (description != nullptr) plan.description = text_in(*description);
    }
    add_members(schema, plan);
    package_.structs.push_back(std::move(plan));
    known.complete = true;
    return {known.name, Absence::structure};
  }

  void add_members(const Schema& schema, StructPlan& plan) {
    const bool embedded = plan.kind == nullptr && schema.flag("x-kubernetes-embedded-resource");
    const bool is_object = embedded || plan.kind != nullptr;
    NameScope names;
    if (embedded) {
      plan.members.push_back({names.claim("api_version"), "apiVersion", "std::string"});
      plan.members.push_back({names.claim("kind"), "kind", "std::string"});
    }
    if (is_object)
      plan.members.push_back({names.claim("metadata"), "metadata", "kubeloop::ObjectMeta"});
    // A controller finds these two by name.
    const auto is_main_part = [&plan](std::string_view name) {
      return plan.kind != nullptr && (name == "spec" || name == "status");
    };
    if (plan.kind != nullptr) {
      names.claim("spec");
      names.claim("status");
    }
    for (const std::string_view wire_name : schema.property_names()) {
      if (is_object && is_type_meta(wire_name)) continue;
      const Schema property = schema.property(wire_name);
      const bool required = schema.demands(wire_name);
      const CppType type = type_of(property, plan.name + name_part(wire_name));
      const bool main_part = is_main_part(wire_name);
      plan.members.push_back(
          {.name = main_part ? std::string(wire_name) : names.claim(value_name(wire_name)),
           .wire_name = std::string(wire_name),
           .type = main_part && type.absence == Absence::structure
                       ? type.name
                       : member_type(type, property, required),
           .description = member_description(property, type, required),
           .options = fmt::format("{}{}{}", required ? ".required()" : "",
                                  type.base64 ? ".base64()" : "", merge_option(property))});
    }
  }

  std::span<const KindSource> kinds_;
  const BuiltInTypes& built_in_;
  Package package_;
  NameScope types_;
  // Only ever looked up, so no order depends on an address.
  std::map<const Json*, Known> known_;
  std::set<const Json*> with_constants_;
  bool in_crd_ = false;
  std::size_t depth_ = 0;
};

}  // namespace

Package plan_package(std::span<const KindSource> kinds, const BuiltInTypes& built_in) {
  return PackagePlanner(kinds, built_in).plan();
}

}  // namespace kubeloop::codegen
