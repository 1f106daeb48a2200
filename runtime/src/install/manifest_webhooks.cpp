#include "install/manifest_webhooks.hpp"

#include <algorithm>
#include <kubeloop/object/codec.hpp>
#include <utility>

#include "install/crds.hpp"
#include "install/manifest_deployment.hpp"
#include "manager/cache_health.hpp"
#include "manager/manager_core.hpp"
#include "webhook/certificate_plan.hpp"
#include "webhook/webhook_listener.hpp"
#include "webhook/webhook_names.hpp"

namespace kubeloop::detail {
namespace {

bool has_webhooks_to_install(const ManagerCore& core) {
  return !core.webhooks.empty() && core.options.webhooks.address != "0";
}

bool uses_cert_manager(const Installation& installation) {
  return !installation.manager.webhooks.own_certificate &&
         installation.options.webhook_ca_pem.empty();
}

WebhookNames webhook_names(const Installation& installation) {
  return {.operator_name = installation.manager.name,
          .namespace_ = installation.options.namespace_};
}

WebhookEndpoint installed_endpoint(const Installation& installation) {
  return {.service_namespace = installation.options.namespace_,
          .service_name = webhook_names(installation).service(),
          .ca_pem = installation.options.webhook_ca_pem};
}

ObjectMeta webhook_metadata(const Installation& installation, const char* suffix = "") {
  ObjectMeta metadata = installation.metadata();
  metadata.name = webhook_names(installation).service() + suffix;
  return metadata;
}

std::string webhook_secret_name(const Installation& installation) {
  return webhook_metadata(installation, "-tls").name;
}

void have_cert_manager_inject(DynamicObject& object, const Installation& installation) {
  object.metadata.annotations[cert_manager_injection] =
      key_of(webhook_metadata(installation)).to_string();
}

/// The certificate has a CA of its own. One that signed itself would be distrusted after each
/// renewal, until the Pods had received the new one.
std::vector<DynamicObject> webhook_certificate_chain(const Installation& installation) {
  const auto object = [](const char* kind, ObjectMeta metadata) {
    return DynamicObject{
        .api_version = "cert-manager.io/v1", .kind = kind, .metadata = std::move(metadata)};
  };
  DynamicObject root = object("Issuer", webhook_metadata(installation, "-root"));
  root.set({"spec", "selfSigned"}, JsonObject());

  DynamicObject authority = object("Certificate", webhook_metadata(installation, "-ca"));
  const Json authority_name(authority.metadata.name);
  authority.set({"spec", "isCA"}, true);
  authority.set({"spec", "commonName"}, Json(installation.manager.name));
  authority.set({"spec", "duration"}, "87600h");
  authority.set({"spec", "privateKey", "rotationPolicy"}, "Never");
  authority.set({"spec", "secretName"}, authority_name);
  authority.set({"spec", "issuerRef", "name"}, Json(root.metadata.name));

  DynamicObject issuer = object("Issuer", authority.metadata);
  issuer.set({"spec", "ca", "secretName"}, authority_name);

  DynamicObject serving = object("Certificate", webhook_metadata(installation));
  serving.set({"spec", "dnsNames"}, to_json(std::vector{webhook_names(installation).host()}));
  serving.set({"spec", "secretName"}, Json(webhook_secret_name(installation)));
  serving.set({"spec", "issuerRef", "name"}, authority_name);
  return {root, authority, issuer, serving};
}

void mount_webhook_certificate(api::core::v1::PodSpec& pod, const Installation& installation) {
  const WebhookServerOptions& server = installation.manager.webhooks;
  if (server.certificate_folder.empty()) {
    throw InvalidArgument(
        "the webhooks' certificate needs a place in the container. Set "
        "WebhookServerOptions::certificate_folder, or own_certificate.");
  }
  const WebhookServerOptions usual;
  if (uses_cert_manager(installation) &&
      (server.certificate_name != usual.certificate_name || server.key_name != usual.key_name)) {
    throw InvalidArgument(
        "cert-manager names the webhooks' certificate tls.crt, and its key tls.key");
  }
  mount_secret(pod, "webhook-certificate", webhook_secret_name(installation),
               server.certificate_folder);
}

void add_webhooks_to_pod(api::core::v1::PodSpec& pod, const Installation& installation,
                         bool converts) {
  const WebhookServerOptions& server = installation.manager.webhooks;
  if (!server.own_certificate) mount_webhook_certificate(pod, installation);
  expose_port(pod, "webhook", webhook_address(server));
  const auto delay =
      std::clamp<Duration>(server.shutdown_delay, Duration::zero(), std::chrono::hours(24));
  *pod.termination_grace_period_seconds += std::chrono::ceil<std::chrono::seconds>(delay).count();
  // A cache may need conversions in order to sync, and the Service sends them only to a ready Pod.
  if (auto& probe = pod.containers.front().readiness_probe; probe && converts) {
    probe->http_get->path.append("?exclude=").append(caches_check);
  }
}

/// A Pod is not ready before its CA is in the converted CRDs, so no webhook of its own may stand in
/// the way of that write.
void spare_converted_crds(DynamicObject& configuration, const WebhookSet& webhooks) {
  const std::vector<std::string> crds = converted_crds(webhooks);
  if (crds.empty()) return;
  for (Json& entry : configuration.content.at("webhooks").as_array()) {
    if (entry.at_pointer("/rules/0/resources/0") != "customresourcedefinitions") continue;
    entry.as_object()["matchConditions"].emplace_array().emplace_back(
        JsonObject{{"name", "not-converted-by-the-operator"},
                   {"expression", "!(request.name in " + write_json(to_json(crds)) + ')'}});
  }
}

}  // namespace

void settle_webhooks(ManagerCore& core, InstallOptions& install, bool own_certificate) {
  if (!has_webhooks_to_install(core)) return;
  WebhookServerOptions& server = core.options.webhooks;
  if (std::exchange(server.own_certificate, own_certificate) != own_certificate) {
    install.args.emplace_back(own_certificate ? "--webhook-own-cert" : "--webhook-own-cert=false");
  }
  if (!own_certificate && server.certificate_folder.empty()) {
    server.certificate_folder = "/var/run/webhook-tls";
    install.args.push_back("--webhook-cert-dir=" + server.certificate_folder);
  }
  const auto sets_delay = [](const std::string& argument) {
    return argument.starts_with("--webhook-shutdown-delay");
  };
  if (server.shutdown_delay == Duration::zero() && std::ranges::none_of(install.args, sets_delay)) {
    server.shutdown_delay = std::chrono::seconds(5);
    install.args.emplace_back("--webhook-shutdown-delay=5s");
  }
}

std::vector<DynamicObject> installed_crds(const Manager& manager,
                                          const Installation& installation) {
  const ManagerCore& core = manager.detail_core();
  const std::vector<std::string>& skipped = installation.options.skip_crds;
  if (!has_webhooks_to_install(core)) return crds_to_install(core, nullptr, skipped);
  const WebhookEndpoint endpoint = installed_endpoint(installation);
  std::vector<DynamicObject> crds = crds_to_install(core, &endpoint, skipped);
  const std::vector<std::string> converted = converted_crds(core.webhooks);
  for (DynamicObject& crd : crds) {
    if (uses_cert_manager(installation) && std::ranges::count(converted, crd.metadata.name) > 0) {
      have_cert_manager_inject(crd, installation);
    }
  }
  return crds;
}

std::vector<Permission> installed_permissions(const Manager& manager,
                                              const Installation& installation) {
  std::vector<Permission> all = manager.permissions();
  const ManagerCore& core = manager.detail_core();
  if (has_webhooks_to_install(core) && installation.manager.webhooks.own_certificate) {
    std::ranges::move(own_certificate_permissions(webhook_names(installation), core.webhooks),
                      std::back_inserter(all));
  }
  return all;
}

WebhookManifests webhook_manifests(const Manager& manager, const Installation& installation,
                                   api::core::v1::PodSpec& pod) {
  const ManagerCore& core = manager.detail_core();
  if (!has_webhooks_to_install(core)) return {};
  const WebhookServerOptions& server = installation.manager.webhooks;
  const WebhookEndpoint endpoint = installed_endpoint(installation);
  if (server.own_certificate) check_authority_lifetime(server.authority_lifetime);
  if (server.own_certificate && !endpoint.ca_pem.empty()) {
    throw InvalidArgument(
        "--webhook-ca names the CA of a certificate that you provide, and --webhook-own-cert has "
        "the operator make one. Give only one of them.");
  }
  add_webhooks_to_pod(pod, installation, !core.webhooks.conversions().empty());

  const WebhookNames names = webhook_names(installation);
  WebhookManifests made{.configurations = manager.webhook_configurations(endpoint)};
  made.serving.push_back(to_dynamic(api::core::v1::Service{
      .metadata = webhook_metadata(installation),
      .spec = {
          .ports = {{.name = "https", .port = endpoint.service_port, .target_port = "webhook"}},
          .selector = installation.labels()}}));
  for (DynamicObject& configuration : made.configurations) {
    configuration.metadata.name = names.configuration();
    configuration.metadata.labels = installation.labels();
    if (server.own_certificate) spare_converted_crds(configuration, core.webhooks);
    if (uses_cert_manager(installation)) have_cert_manager_inject(configuration, installation);
  }
  if (server.own_certificate) {
    // With no `data` at all, applying it again leaves alone what the operator has put there.
    DynamicObject secret{
        .api_version = "v1", .kind = "Secret", .metadata = installation.metadata()};
    secret.metadata.name = names.secret();
    made.serving.push_back(std::move(secret));
  } else if (uses_cert_manager(installation)) {
    std::ranges::move(webhook_certificate_chain(installation), std::back_inserter(made.serving));
  }
  return made;
}

}  // namespace kubeloop::detail
