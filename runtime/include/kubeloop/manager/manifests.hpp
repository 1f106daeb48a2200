// The objects that install an operator. docs/production.md describes each.
#pragma once

#include <kubeloop/manager/manager.hpp>
#include <kubeloop/object/quantity.hpp>
#include <optional>

namespace kubeloop {

/// How and where the operator is to be installed. Only `image` must be given.
struct InstallOptions {
  /// Its entry point is the operator, and its user a number other than 0.
  std::string image{};
  /// Where the operator runs. Empty means its name with "-system".
  std::string namespace_{};
  /// Whether the objects include that Namespace. Unless set, only the default one is: deleting the
  /// objects deletes all that is in it. Kubernetes' own are always left out.
  std::optional<bool> create_namespace{};
  /// CRDs that others install here, as in "certificates.cert-manager.io".
  std::vector<std::string> skip_crds{};
  /// The container's arguments. They arrive as they are: `$(NAME)` is not expanded.
  std::vector<std::string> args{};
  /// More than one need leader election or shards.
  int replicas = 1;
  /// The container's request. It has no limit.
  Quantity cpu = "100m";
  /// The container's request, and its limit.
  Quantity memory = "256Mi";
  /// What signed the webhooks' certificate, which you then keep in the Secret NAME-webhook-tls.
  /// Empty means that cert-manager issues one, or with `own_certificate` the operator itself.
  std::string webhook_ca_pem{};
  /// Whoever has Kubernetes' role `view`, `edit` or `admin` gets the like for the operator's kinds.
  bool aggregate_roles = false;
};

/// All that a cluster needs to run the operator, in an order in which it can be applied. The same
/// input gives the same objects, and no cluster is asked. Throws InvalidArgument.
///
/// The permissions, probes and ports follow from `manager`, so the image, given `args`, must make a
/// manager with the same options and controllers.
[[nodiscard]] std::vector<DynamicObject> manifests_for(const Manager& manager,
                                                       InstallOptions options);

}  // namespace kubeloop
