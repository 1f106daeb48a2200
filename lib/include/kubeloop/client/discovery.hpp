#pragma once

#include <filesystem>
#include <kubeloop/client/openapi.hpp>
#include <kubeloop/client/rest_client.hpp>
#include <kubeloop/client/server_resources.hpp>
#include <kubeloop/object/resource.hpp>

namespace kubeloop {

/// How long a Discovery keeps its answers, and where.
struct DiscoveryOptions {
  /// How long an answer serves, in memory and on disk. One with failures serves at most 30 s.
  Duration max_age = std::chrono::minutes(10);
  /// Such as `~/.cache`, in which kubeloop makes a folder of its own. Empty keeps nothing on disk.
  std::filesystem::path cache_directory{};
  /// Tells clusters apart on disk. Give `ClusterConfig::server`.
  std::string cache_key{};
  /// The deadline and the retries of each request.
  CallOptions call{};
};

/// What a server says of its own build, at /version.
struct ServerVersion {
  /// `major` and `minor` are numbers, so they lack the "+" that some vendors add.
  int major = 0;
  int minor = 0;
  /// As in "v1.34.3".
  std::string git_version{};
  /// The hash of the commit that the server was built from.
  std::string git_commit{};
  /// As in "linux/amd64".
  std::string platform{};

  /// Whether it is that release or a later one, as in `at_least(1, 29)`.
  [[nodiscard]] bool at_least(int wanted_major, int wanted_minor) const {
    return major != wanted_major ? major > wanted_major : minor >= wanted_minor;
  }
};

namespace detail {
class DiscoveryCache;
}

/// Asks a server what it serves. It belongs to its client's loop. Copies share one cache, and tasks
/// keep what they need alive. Failures are as for `RestClient::send`.
class Discovery {
 public:
  /// It starts with nothing in memory, and sends nothing until it is asked.
  explicit Discovery(RestClient client, DiscoveryOptions options = {});

  /// All that the server serves. From the cache while that is fresh. A group that fails is noted in
  /// the result, not thrown.
  [[nodiscard]] Task<Ref<ServerResources>> resources() const;
  /// From the server, as of now or later. Calls that overlap share their requests.
  [[nodiscard]] Task<Ref<ServerResources>> refresh() const;

  /// Asks the server at each call.
  [[nodiscard]] Task<ServerVersion> server_version() const;

  /// The group versions that have an OpenAPI v3 document, as in "v1" and "apps/v1".
  [[nodiscard]] Task<std::vector<std::string>> openapi_versions() const;
  /// Fetched again only when the server says that it has changed. Empty if there is none, as for a
  /// few moments after a CRD is made.
  [[nodiscard]] Task<std::optional<OpenApiDocument>> openapi(std::string api_version) const;
  /// The OpenAPI schema of a kind. Empty if the server describes no such kind.
  [[nodiscard]] Task<std::optional<OpenApiSchema>> schema(ApiResource resource) const;

 private:
  std::shared_ptr<detail::DiscoveryCache> cache_;
};

}  // namespace kubeloop
