#pragma once

#include <string_view>

namespace kubeloop::conformance {

/// A resource that rules may name by its plural alone.
struct Resource {
  std::string_view plural;
  std::string_view api_version;
  std::string_view kind;
  bool namespaced = true;
  /// The least that makes a valid object, as YAML.
  std::string_view sample = "{}";
  /// For a custom resource, the spec of its CRD.
  std::string_view definition{};
};

/// Throws if there is none of that name.
const Resource& resource_named(std::string_view plural);

}  // namespace kubeloop::conformance
