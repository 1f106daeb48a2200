// What a server says that it serves.
#pragma once

#include <algorithm>
#include <kubeloop/object/api_resource.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace kubeloop {

/// A path below each object of a resource.
struct DiscoveredSubresource {
  /// As in "status" or "scale".
  std::string name{};
  /// `api_version` and `kind` are those of its answer, as in "autoscaling/v1" and "Scale".
  std::string api_version{};
  std::string kind{};
  /// What can be done with it, as in "get" and "patch".
  std::vector<std::string> verbs{};

  bool operator==(const DiscoveredSubresource&) const = default;
};

/// One version of one resource, as a server describes it.
struct DiscoveredResource {
  /// What `Client::dynamic` takes.
  ApiResource resource{};
  /// `singular` and `short_names` are further names for kubectl, as in "deployment" and "deploy".
  std::string singular{};
  std::vector<std::string> short_names{};
  /// The groups of resources that it is in, as in "all".
  std::vector<std::string> categories{};
  /// What can be done with it, as in "list" and "watch".
  std::vector<std::string> verbs{};
  /// Such as its status and its scale.
  std::vector<DiscoveredSubresource> subresources{};

  /// Whether the resource has the verb. That says nothing of anyone's permission.
  [[nodiscard]] bool supports(std::string_view verb) const {
    return std::ranges::find(verbs, verb) != verbs.end();
  }
  bool operator==(const DiscoveredResource&) const = default;
};

/// A group version that the server names, and whose resources could not be listed.
struct DiscoveryFailure {
  /// As in "metrics.k8s.io/v1beta1".
  std::string api_version{};
  /// What went wrong, for people to read.
  std::string reason{};
};

/// The answer of `Discovery::resources`.
struct ServerResources {
  /// Every version of every resource, in the server's order of priority: the core group first, and
  /// within a group its preferred version first.
  std::vector<DiscoveredResource> resources{};
  /// The group versions that could not be listed. Their resources are missing above.
  std::vector<DiscoveryFailure> failures{};

  /// Each resource once, in its most preferred version, as `kubectl api-resources` lists them.
  [[nodiscard]] std::vector<DiscoveredResource> preferred() const;

  /// The resource that kubectl would take `name` for, or null. A name is a plural, a singular, a
  /// short name or a kind, in any letter case, and may be followed by ".group" or ".version.group".
  [[nodiscard]] const DiscoveredResource* find(std::string_view name) const;
  /// The resource of exactly this apiVersion and kind, or null.
  [[nodiscard]] const DiscoveredResource* find(std::string_view api_version,
                                               std::string_view kind) const;
};

}  // namespace kubeloop
