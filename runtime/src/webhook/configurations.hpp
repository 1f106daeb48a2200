// The objects that tell an API server to call webhooks. A bad endpoint throws InvalidArgument.
#pragma once

#include "webhook/webhook_set.hpp"

namespace kubeloop::detail {

/// A MutatingWebhookConfiguration if there are defaulters, and a ValidatingWebhookConfiguration if
/// there are validators. Unless `namespaces` is empty, they hold for those only.
std::vector<DynamicObject> webhook_configurations(const WebhookSet& webhooks,
                                                  const std::string& name,
                                                  const std::vector<std::string>& namespaces,
                                                  const WebhookEndpoint& endpoint);

/// The CRD with all versions of a kind. Without an endpoint nothing could convert them, so only
/// the stored one is served. Throws InvalidArgument unless exactly one version is stored, and each
/// has a conversion.
DynamicObject converted_crd(const ConvertedKind& kind, const WebhookEndpoint* endpoint);

}  // namespace kubeloop::detail
