#include <algorithm>
#include <kubeloop/manager/manifests.hpp>
#include <kubeloop/object/codec.hpp>

#include "base/quote.hpp"
#include "install/image_reference.hpp"
#include "install/manifest_deployment.hpp"
#include "install/manifest_roles.hpp"
#include "install/manifest_webhooks.hpp"
#include "manager/leadership.hpp"
#include "manager/manager_core.hpp"
#include "manager/rights_hold.hpp"
#include "manager/sharding.hpp"
#include "object/names.hpp"

namespace kubeloop {
namespace {

std::string own_namespace_of(const ManagerOptions& manager) { return manager.name + "-system"; }

void check_installed_names(const detail::Installation& installation) {
  const auto& [manager, options] = installation;
  if (manager.name == ManagerOptions().name) {
    throw InvalidArgument(
        "the manifests are named after the operator, which has no name. Set ManagerOptions::name "
        "to lower-case letters, digits and '-'.");
  }
  if (const auto problem = detail::dns_label_problem(manager.name)) {
    throw InvalidArgument("the operator's name " + detail::quote(manager.name) + ' ' + *problem +
                          ". Set ManagerOptions::name.");
  }
  if (const auto problem = detail::dns_label_problem(options.namespace_)) {
    throw InvalidArgument("the operator's namespace " + detail::quote(options.namespace_) + ' ' +
                          *problem);
  }
  if (const auto problem = detail::image_reference_problem(options.image)) {
    throw InvalidArgument("the image is no reference such as example.com/operator:1.0: " +
                          *problem);
  }
}

void check_installed_sizes(const detail::Installation& installation) {
  const auto& [manager, options] = installation;
  if (options.replicas < 0) throw InvalidArgument("the number of replicas cannot be negative");
  if (options.replicas > 1 && !detail::uses_leases(manager)) {
    throw InvalidArgument("several replicas need leader election, or they would all work at once");
  }
  if (options.cpu <= Quantity::from_integer(0)) {
    throw InvalidArgument("the CPU request must be above zero, not " + options.cpu.to_string());
  }
  // Catches 256m, which is a quarter of a byte.
  if (options.memory < Quantity("1Mi")) {
    throw InvalidArgument("the memory must be at least 1Mi, not " + options.memory.to_string());
  }
}

std::optional<api::core::v1::Namespace> namespace_to_create(
    const detail::Installation& installation) {
  const std::string& name = installation.options.namespace_;
  const bool built_in = name == "default" || name == "kube-system" || name == "kube-public" ||
                        name == "kube-node-lease";
  const bool own = name == own_namespace_of(installation.manager);
  if (built_in || !installation.options.create_namespace.value_or(own)) return std::nullopt;
  api::core::v1::Namespace space{.metadata = {.name = name}};
  // Any other may hold Pods that the profile would keep from restarting.
  if (own) {
    space.metadata.labels = {{"pod-security.kubernetes.io/enforce", "restricted"}};
  }
  return space;
}

std::set<std::string> namespaces_to_hold(const detail::ManagerCore& core, const std::string& own) {
  std::set<std::string> held;
  for (const detail::Declaration* declaration : core.declarations()) {
    const auto places = detail::namespaces_with_finalizers(*declaration, core.options.namespaces);
    held.insert(places.begin(), places.end());
  }
  held.erase(own);
  return held;
}

}  // namespace

std::vector<DynamicObject> manifests_for(const Manager& manager, InstallOptions options) {
  const ManagerOptions& configured = manager.detail_core().options;
  if (options.namespace_.empty()) options.namespace_ = own_namespace_of(configured);
  const detail::Installation installation{configured, std::move(options)};
  check_installed_names(installation);
  check_installed_sizes(installation);
  detail::check_shards(manager.detail_core());

  api::apps::v1::Deployment deployment = detail::operator_deployment(installation);
  detail::WebhookManifests webhooks =
      detail::webhook_manifests(manager, installation, deployment.spec.template_.spec);

  std::vector<DynamicObject> objects;
  const auto add = [&objects](std::vector<DynamicObject> more) {
    std::ranges::move(more, std::back_inserter(objects));
  };
  if (const auto space = namespace_to_create(installation)) add({to_dynamic(*space)});
  add(detail::installed_crds(manager, installation));
  add({to_dynamic(api::core::v1::ServiceAccount{.metadata = installation.metadata()})});
  add(detail::roles_for(
      installation, detail::installed_permissions(manager, installation),
      namespaces_to_hold(manager.detail_core(), installation.options.namespace_)));
  add(std::move(webhooks.serving));
  add({to_dynamic(deployment)});
  add(std::move(webhooks.configurations));
  return objects;
}

}  // namespace kubeloop
