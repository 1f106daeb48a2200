// The objects of an installation's webhooks. The manifests print them, and an operator that keeps
// its own certificate finds them by these names.
#pragma once

#include <kubeloop/controller/permission.hpp>
#include <kubeloop/object/api_resource.hpp>
#include <string>
#include <vector>

#include "webhook/webhook_set.hpp"

namespace kubeloop::detail {

/// The annotation that has cert-manager write an object's `caBundle`.
inline constexpr const char* cert_manager_injection = "cert-manager.io/inject-ca-from";

struct WebhookNames {
  std::string operator_name{};
  std::string namespace_{};

  [[nodiscard]] std::string service() const { return operator_name + "-webhook"; }
  /// The name that an API server asks of the certificate.
  [[nodiscard]] std::string host() const { return service() + '.' + namespace_ + ".svc"; }
  /// Holds the operator's own CAs. The name with "-ca" alone is that of cert-manager's.
  [[nodiscard]] std::string secret() const { return service() + "-own-ca"; }
  /// As with ClusterRoles, installations in two namespaces must not share a name.
  [[nodiscard]] std::string configuration() const { return operator_name + '.' + namespace_; }
};

/// An object that tells the API server which CAs to trust: a webhook configuration or a CRD.
struct BundleHolder {
  ApiResource resource{};
  std::string name{};
};

std::vector<std::string> converted_crds(const WebhookSet& webhooks);

/// The configurations that these webhooks have, and then their converted CRDs.
std::vector<BundleHolder> bundle_holders(const WebhookNames& names, const WebhookSet& webhooks);

/// What a CertificateKeeper needs. Every rule names its objects.
std::vector<Permission> own_certificate_permissions(const WebhookNames& names,
                                                    const WebhookSet& webhooks);

}  // namespace kubeloop::detail
