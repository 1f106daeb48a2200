// The documents of API discovery, aggregated and legacy.
#pragma once

#include <kubeloop/client/server_resources.hpp>
#include <kubeloop/object/json.hpp>

namespace kubeloop::detail {

/// One group version.
struct ListedVersion {
  std::string group{};
  std::string version{};
  std::vector<DiscoveredResource> resources{};
  /// The legacy form takes one more request for the resources.
  bool needs_request = false;
  /// Why the resources are unknown, if they are.
  std::string failure{};

  [[nodiscard]] std::string api_version() const {
    return group.empty() ? version : group + '/' + version;
  }
};

/// Reads the reply of /api or /apis, in either form. Within a group, the preferred version comes
/// first. All of these throw DecodeError.
std::vector<ListedVersion> read_discovery_root(const Json& reply);

/// Reads the legacy reply for one group version.
std::vector<DiscoveredResource> read_resource_list(const ListedVersion& version, const Json& reply);

/// An aggregated reply that `read_discovery_root` reads back as these resources.
Json write_discovery_root(const std::vector<DiscoveredResource>& resources);

}  // namespace kubeloop::detail
