#pragma once

#include <cstdint>
#include <kubeloop/base/compiler.hpp>
#include <string>
#include <string_view>

namespace kubeloop {

/// Whether the objects of a kind are in namespaces, as Pods are, or in none, as Nodes are.
enum class Scope : std::uint8_t { namespaced, cluster };

/// A kind, and where a server keeps its objects.
struct ApiResource {
  /// As in "apps". Empty for the core group.
  std::string group{};
  /// As in "v1", without the group.
  std::string version{};
  /// As in "Deployment".
  std::string kind{};
  /// The name in paths and in RBAC rules, as in "deployments".
  std::string plural{};
  /// Decides whether the paths of requests have a namespace.
  Scope scope = Scope::namespaced;

  /// "apps/v1", or "v1" in the core group.
  [[nodiscard]] std::string api_version() const {
    return group.empty() ? version : group + '/' + version;
  }
  /// "deployments.apps", or "pods" in the core group.
  [[nodiscard]] std::string qualified_plural() const {
    return group.empty() ? plural : plural + '.' + group;
  }

  bool operator==(const ApiResource&) const = default;
};

/// The group in an apiVersion: "apps" in "apps/v1", and nothing in "v1".
inline std::string_view group_of(std::string_view api_version) {
  const std::size_t slash = api_version.find('/');
  return api_version.substr(0, slash == std::string_view::npos ? 0 : slash);
}

}  // namespace kubeloop
