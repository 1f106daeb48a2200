#include "install/webhook_configurations.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <kubeloop/object/codec.hpp>

#include <boost/url/parse.hpp>

#include "base/base64.hpp"
#include "base/quote.hpp"
#include "manager/manager_core.hpp"
#include "object/names.hpp"

namespace kubeloop {
namespace detail {
namespace {

constexpr const char* namespace_name_label = "kubernetes.io/metadata.name";
constexpr std::string_view kube_system = "kube-system";

/// What must be written in the operator's namespace before its webhooks can be reached.
constexpr std::array<std::string_view, 9> kinds_that_serve_webhooks{
    "configmaps", "deployments.apps", "endpoints", "endpointslices.discovery.k8s.io",
    "pods",       "replicasets.apps", "secrets",   "serviceaccounts",
    "services"};

std::string webhook_url(std::string base, std::string_view path) {
  const auto url = boost::urls::parse_uri(base);
  if (!url || url->scheme() != "https" || url->encoded_host().empty() || url->has_userinfo() ||
      url->has_query() || url->has_fragment()) {
    throw InvalidArgument(
        "the webhooks' URL must be like https://HOST:PORT, with no user, query or fragment");
  }
  if (base.ends_with('/')) base.pop_back();
  return base.append(path);
}

JsonObject webhook_client_config(const WebhookEndpoint& endpoint, std::string_view path) {
  if (endpoint.url.empty() == endpoint.service_name.empty()) {
    throw InvalidArgument("a WebhookEndpoint needs either a URL or a Service");
  }
  if (endpoint.ca_pem.find("PRIVATE KEY-----") != std::string::npos) {
    throw InvalidArgument("the webhooks' CA holds a private key. Give the certificate alone.");
  }
  JsonObject config;
  if (!endpoint.url.empty()) {
    config["url"] = webhook_url(endpoint.url, path);
  } else if (dns_1035_label_problem(endpoint.service_name) ||
             dns_label_problem(endpoint.service_namespace) || endpoint.service_port == 0) {
    throw InvalidArgument(fmt::format(
        "the webhooks' Service needs a valid namespace, name and port, not {}, {} and {}",
        quote(endpoint.service_namespace), quote(endpoint.service_name), endpoint.service_port));
  } else {
    config["service"] = JsonObject{{"namespace", endpoint.service_namespace},
                                   {"name", endpoint.service_name},
                                   {"path", path},
                                   {"port", endpoint.service_port}};
  }
  if (!endpoint.ca_pem.empty()) config["caBundle"] = encode_base64(endpoint.ca_pem);
  return config;
}

JsonObject webhook_rule(const AdmissionHook& hook) {
  const ApiResource& resource = hook.resource;
  JsonArray operations;
  if (hook.on_write || hook.on_create) operations.emplace_back("CREATE");
  if (hook.on_write || hook.on_update) operations.emplace_back("UPDATE");
  if (hook.on_delete) operations.emplace_back("DELETE");
  JsonArray resources;
  resources.emplace_back(resource.plural);
  for (const std::string& subresource : hook.options.subresources) {
    resources.emplace_back(resource.plural + '/' + subresource);
  }
  JsonObject rule;
  rule["apiGroups"].emplace_array().emplace_back(resource.group);
  rule["apiVersions"].emplace_array().emplace_back(resource.version);
  rule["operations"] = std::move(operations);
  rule["resources"] = std::move(resources);
  // The default. Rules are owned as a whole, so without it a server-side apply would conflict with
  // an earlier plain one.
  rule["scope"] = "*";
  return rule;
}

/// Whether a term asks for that namespace by name, or leaves it out already.
bool names_kube_system(const Selector::Term& term) {
  return term.key == namespace_name_label && std::ranges::count(term.values, kube_system) > 0;
}

Selector webhook_namespaces(const AdmissionHook& hook, const std::vector<std::string>& watched,
                            const WebhookEndpoint& endpoint) {
  std::vector<Selector::Term> terms = hook.options.namespace_selector.terms();
  if (!watched.empty() && hook.resource.scope == Scope::namespaced) {
    terms.push_back({namespace_name_label, Selector::Operator::in, watched});
  }
  if (hook.options.failure_policy == FailurePolicy::ignore) {
    return Selector::from_terms(std::move(terms));
  }
  // Otherwise an operator that is down could never be brought back, nor the network that it needs.
  const std::string resource = hook.resource.qualified_plural();
  std::vector<std::string> spared;
  if (!endpoint.service_name.empty() &&
      std::ranges::count(kinds_that_serve_webhooks, resource) > 0) {
    spared.push_back(endpoint.service_namespace);
  }
  if (resource == "pods" && !hook.options.include_kube_system &&
      std::ranges::none_of(terms, names_kube_system) &&
      std::ranges::count(spared, kube_system) == 0) {
    spared.emplace_back(kube_system);
  }
  if (!spared.empty()) {
    terms.push_back({namespace_name_label, Selector::Operator::not_in, std::move(spared)});
  }
  return Selector::from_terms(std::move(terms));
}

JsonObject webhook_entry(const AdmissionHook& hook, const std::vector<std::string>& namespaces,
                         const WebhookEndpoint& endpoint) {
  const WebhookOptions& options = hook.options;
  JsonObject entry;
  entry["name"] = hook.name;
  entry["admissionReviewVersions"].emplace_array().emplace_back("v1");
  entry["clientConfig"] = webhook_client_config(endpoint, hook.path);
  entry["rules"].emplace_array().emplace_back(webhook_rule(hook));
  entry["failurePolicy"] = options.failure_policy == FailurePolicy::fail ? "Fail" : "Ignore";
  // A request in another version is converted to the handlers' own.
  entry["matchPolicy"] = "Equivalent";
  entry["sideEffects"] = options.side_effects ? "NoneOnDryRun" : "None";
  entry["timeoutSeconds"] = options.timeout.count();
  if (options.reinvoke) entry["reinvocationPolicy"] = "IfNeeded";
  if (const Selector selector = webhook_namespaces(hook, namespaces, endpoint); !selector.empty()) {
    entry["namespaceSelector"] = to_json(selector.to_label_selector());
  }
  if (!options.object_selector.empty()) {
    entry["objectSelector"] = to_json(options.object_selector.to_label_selector());
  }
  return entry;
}

}  // namespace

JsonObject webhook_conversion(const WebhookEndpoint& endpoint) {
  JsonObject webhook;
  webhook["conversionReviewVersions"].emplace_array().emplace_back("v1");
  webhook["clientConfig"] = webhook_client_config(endpoint, conversion_path);
  return {{"strategy", "Webhook"}, {"webhook", std::move(webhook)}};
}

}  // namespace detail

std::vector<DynamicObject> Manager::webhook_configurations(const WebhookEndpoint& endpoint) const {
  std::vector<DynamicObject> configurations;
  for (const bool mutating : {true, false}) {
    JsonArray entries;
    for (const auto& hook : core_->webhooks.admissions()) {
      if (hook->mutating != mutating) continue;
      entries.emplace_back(detail::webhook_entry(*hook, core_->options.namespaces, endpoint));
    }
    if (entries.empty()) continue;
    configurations.push_back(
        {.api_version = "admissionregistration.k8s.io/v1",
         .kind = mutating ? "MutatingWebhookConfiguration" : "ValidatingWebhookConfiguration",
         .metadata = {.name = core_->options.name}});
    configurations.back().content["webhooks"] = std::move(entries);
  }
  return configurations;
}

}  // namespace kubeloop
