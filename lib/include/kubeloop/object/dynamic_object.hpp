#pragma once

#include <kubeloop/object/detail/table_of.hpp>
#include <kubeloop/object/json.hpp>
#include <kubeloop/object/meta.hpp>

namespace kubeloop {

/// An object of any kind, for when there is no struct for it.
struct DynamicObject {
  /// `api_version` and `kind` say what it is, as in "apps/v1" and "Deployment".
  std::string api_version{};
  std::string kind{};
  /// It is typed, since it is the same for every kind.
  ObjectMeta metadata{};
  /// Every other top-level field, such as "spec" and "status".
  JsonObject content{};

  /// The value at a path of keys in `content`, as in `find({"spec", "replicas"})`, or null.
  [[nodiscard]] const Json* find(std::initializer_list<std::string_view> path) const;
  /// Sets the value at a path, making the objects on the way. Throws InvalidArgument if something
  /// else is in the way.
  void set(std::initializer_list<std::string_view> path, Json value);

  bool operator==(const DynamicObject&) const = default;
};

template <>
struct detail::Describe<DynamicObject> {
  static constexpr TypeTable table() {
    return {.shape = Shape::dynamic, .name = "object", .make = &make_default<DynamicObject>};
  }
};

}  // namespace kubeloop
