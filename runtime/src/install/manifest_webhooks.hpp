#pragma once

#include <kubeloop/api/core/v1.hpp>

#include "install/installation.hpp"

namespace kubeloop::detail {

/// Settles what the flags left open about webhooks in a Pod: changes the manager's options, and
/// adds the arguments that do the same in the container.
void settle_webhooks(ManagerCore& core, InstallOptions& install, bool own_certificate);

/// All that are to be installed, with or without conversion. Throws InvalidArgument.
std::vector<DynamicObject> installed_crds(const Manager& manager, const Installation& installation);

/// The manager's, and those that it needs to keep its own certificate in this installation.
std::vector<Permission> installed_permissions(const Manager& manager,
                                              const Installation& installation);

struct WebhookManifests {
  /// The Service, and the Secret or the cert-manager objects that the certificate comes from.
  std::vector<DynamicObject> serving{};
  /// To be applied last: from then on, writes of their kinds need the operator.
  std::vector<DynamicObject> configurations{};
};

/// Also gives `pod` the webhooks' port and certificate. Empty where there are no webhooks, or their
/// address is "0". Throws InvalidArgument.
WebhookManifests webhook_manifests(const Manager& manager, const Installation& installation,
                                   api::core::v1::PodSpec& pod);

}  // namespace kubeloop::detail
