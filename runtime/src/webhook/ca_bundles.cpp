#include "webhook/ca_bundles.hpp"

#include "base/base64.hpp"
#include "object/lookup.hpp"

namespace kubeloop::detail {

std::vector<PlacedBundle> bundles_in(const DynamicObject& holder, const WebhookNames& names) {
  std::vector<PlacedBundle> bundles;
  const auto add = [&](const std::string& pointer, const Json& webhook) {
    const Json& config = lookup::at(webhook, "clientConfig");
    if (lookup::text(config, "service", "name") != names.service() ||
        lookup::text(config, "service", "namespace") != names.namespace_) {
      return;
    }
    const std::string_view text = lookup::text(config, "caBundle");
    bundles.push_back({.pointer = pointer + "/clientConfig/caBundle",
                       .certificates = certificates_in(decode_base64(text).value_or("")),
                       .text = std::string(text)});
  };
  if (const Json* webhook = holder.find({"spec", "conversion", "webhook"})) {
    add("/spec/conversion/webhook", *webhook);
  }
  if (const Json* webhooks = holder.find({"webhooks"})) {
    std::size_t index = 0;
    for (const Json& webhook : lookup::items(*webhooks)) {
      add("/webhooks/" + std::to_string(index++), webhook);
    }
  }
  return bundles;
}

std::string bundle_text(const CaBundle& certificates) {
  std::string pem;
  for (const std::string& certificate : certificates) pem += certificate;
  return encode_base64(pem);
}

}  // namespace kubeloop::detail
