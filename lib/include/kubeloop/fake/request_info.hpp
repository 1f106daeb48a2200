#pragma once

#include <kubeloop/http/round_tripper.hpp>
#include <string>

namespace kubeloop::fake {

/// A request as RBAC sees it.
struct RequestInfo {
  /// For a resource: get, list, watch, create, update, patch, delete or deletecollection. For any
  /// other path: the HTTP method in lower case.
  std::string verb{};
  /// The API `group`, which is empty for the core group, and its `version`, as in "apps" and "v1".
  std::string group{};
  std::string version{};
  /// The plural, as in "deployments".
  std::string resource{};
  /// As in "status". Empty for the object itself.
  std::string subresource{};
  /// A request for the Namespace "web" has this set to "web" too.
  std::string namespace_{};
  /// Empty for a create. A list or a watch has one if its field selector fixes `metadata.name`.
  std::string name{};
  /// Decoded, without the query.
  std::string path{};
  /// False for discovery, /version, /healthz and the like, which have only `verb` and `path`.
  bool is_resource = false;

  bool operator==(const RequestInfo&) const = default;
};

/// Looks at the method and the target alone, and never throws: the resource need not exist.
RequestInfo describe_request(const HttpRequest& request);

}  // namespace kubeloop::fake
