// The options of KUBELOOP_FIELDS and KUBELOOP_RESOURCE. They chain, in any order.
#pragma once

#include <kubeloop/object/detail/type_table.hpp>

namespace kubeloop {

namespace detail {
struct OptionsAccess;
}

class FieldOptions {
 public:
  constexpr explicit FieldOptions(std::string_view json_name) { name(json_name); }

  /// The name in JSON, where camelCase gives the wrong one.
  constexpr FieldOptions& name(std::string_view json_name) {
    field_.name = json_name;
    return *this;
  }
  /// The CRD demands the field.
  constexpr FieldOptions& required() {
    field_.mandatory = true;
    return *this;
  }
  /// The member's strings hold raw bytes, which travel as base64.
  constexpr FieldOptions& base64() {
    field_.base64 = true;
    return *this;
  }

 private:
  friend struct detail::OptionsAccess;
  detail::Field field_{.presence = detail::Presence::always};
};

class ResourceOptions {
 public:
  constexpr explicit ResourceOptions(std::string_view kind_name) { kind(kind_name); }

  /// The kind, where it is not the struct's name.
  constexpr ResourceOptions& kind(std::string_view kind_name) {
    kind_.kind = kind_name;
    return *this;
  }
  constexpr ResourceOptions& cluster_scoped() {
    kind_.scope = Scope::cluster;
    return *this;
  }
  /// For kubectl, separated by commas.
  constexpr ResourceOptions& short_names(std::string_view names) {
    kind_.short_names = names;
    return *this;
  }
  /// For kubectl, separated by commas.
  constexpr ResourceOptions& categories(std::string_view names) {
    kind_.categories = names;
    return *this;
  }

 private:
  friend struct detail::OptionsAccess;
  detail::KindTable kind_;
};

}  // namespace kubeloop
