#include "webhook/webhook_names.hpp"

#include <algorithm>
#include <kubeloop/api/apiextensions/v1.hpp>
#include <kubeloop/object/resource.hpp>

namespace kubeloop::detail {

std::vector<std::string> converted_crds(const WebhookSet& webhooks) {
  std::vector<std::string> names;
  for (const ConvertedKind& kind : webhooks.conversions()) {
    names.push_back(resource_of(*kind.versions.front()).qualified_plural());
  }
  return names;
}

std::vector<BundleHolder> bundle_holders(const WebhookNames& names, const WebhookSet& webhooks) {
  std::vector<BundleHolder> holders;
  const auto add_configuration = [&](bool mutating, const char* kind, const char* plural) {
    const auto is_in_it = [mutating](const auto& hook) { return hook->mutating == mutating; };
    if (std::ranges::none_of(webhooks.admissions(), is_in_it)) return;
    holders.push_back(
        {.resource = {"admissionregistration.k8s.io", "v1", kind, plural, Scope::cluster},
         .name = names.configuration()});
  };
  add_configuration(true, "MutatingWebhookConfiguration", "mutatingwebhookconfigurations");
  add_configuration(false, "ValidatingWebhookConfiguration", "validatingwebhookconfigurations");
  for (std::string& name : converted_crds(webhooks)) {
    holders.push_back(
        {.resource = kubeloop::resource_of<api::apiextensions::v1::CustomResourceDefinition>(),
         .name = std::move(name)});
  }
  return holders;
}

std::vector<Permission> own_certificate_permissions(const WebhookNames& names,
                                                    const WebhookSet& webhooks) {
  // A POST has no name for RBAC to check. An apply that creates does have one.
  std::vector<Permission> all{{.resource = "secrets",
                               .verbs = {"get", "watch", "patch", "create"},
                               .names = {names.secret()},
                               .own_namespace = true}};
  for (const BundleHolder& holder : bundle_holders(names, webhooks)) {
    all.push_back({.group = holder.resource.group,
                   .resource = holder.resource.plural,
                   .verbs = {"get", "watch", "patch"},
                   .names = {holder.name}});
  }
  return all;
}

}  // namespace kubeloop::detail
