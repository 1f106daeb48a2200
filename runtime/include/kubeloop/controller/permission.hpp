#pragma once

#include <kubeloop/base/compiler.hpp>
#include <string>
#include <vector>

namespace kubeloop {

/// One RBAC rule.
struct Permission {
  /// The API group, as in "apps". Empty for the core group.
  std::string group{};
  /// A plural, perhaps with a subresource: "pods", "pods/eviction".
  std::string resource{};
  /// As in "get", "list" and "patch". There must be at least one.
  std::vector<std::string> verbs{};
  /// Where it holds. Empty means everywhere.
  std::vector<std::string> namespaces{};
  /// The objects that it holds for. Empty means every object.
  std::vector<std::string> names{};
  /// Only in the namespace that the operator runs in, whichever that is. `namespaces` is empty.
  bool own_namespace = false;
  /// For a reconciler that serves a member of a fleet: in the home cluster, and not in the member.
  /// `own_namespace` implies it.
  bool at_home = false;

  bool operator==(const Permission&) const = default;
};

}  // namespace kubeloop
