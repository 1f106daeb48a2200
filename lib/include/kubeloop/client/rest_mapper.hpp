#pragma once

#include <kubeloop/client/discovery.hpp>

namespace kubeloop {

/// The server has no such resource, or its group could not be listed. The message says which.
class UnknownResourceError : public Error {
 public:
  using Error::Error;
};

/// From names and kinds to what `Client::dynamic` takes. Cheap to copy.
///
/// Before it throws UnknownResourceError it asks the server again, so a new CRD is found at once.
/// One that was removed is still found until the cache ages, or `Discovery::refresh` is called.
class RestMapper {
 public:
  /// It shares the cache of `discovery`, and has none of its own.
  explicit RestMapper(Discovery discovery) : discovery_(std::move(discovery)) {}

  /// For a name as kubectl takes it: "deployments", "deploy", "Deployment", "deployments.apps" or
  /// "deployments.v1.apps". Of several, the core group's wins, and then the server's order.
  [[nodiscard]] Task<ApiResource> resource_named(std::string name) const;

  /// For an object's apiVersion and kind, which must match exactly.
  [[nodiscard]] Task<ApiResource> resource_of_kind(std::string api_version, std::string kind) const;

  /// The members of a category such as "all", each in its preferred version.
  [[nodiscard]] Task<std::vector<ApiResource>> category(std::string name) const;

  /// The Discovery that it asks, for example to `refresh` it.
  [[nodiscard]] const Discovery& discovery() const { return discovery_; }

 private:
  Discovery discovery_;
};

}  // namespace kubeloop
