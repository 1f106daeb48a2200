#pragma once

#include <kubeloop/object/dynamic_object.hpp>

#include "webhook/certificate_plan.hpp"
#include "webhook/webhook_names.hpp"

namespace kubeloop::detail {

struct PlacedBundle {
  /// The JSON pointer of a `caBundle`, which need not exist yet.
  std::string pointer{};
  CaBundle certificates{};
  /// The field as it is stored, in base64.
  std::string text{};
};

/// The bundles of those webhooks in a configuration or a CRD that call the operator's Service. A
/// CRD may name another installation's, and a configuration a developer's URL.
std::vector<PlacedBundle> bundles_in(const DynamicObject& holder, const WebhookNames& names);

/// As a `caBundle` is stored.
std::string bundle_text(const CaBundle& certificates);

}  // namespace kubeloop::detail
