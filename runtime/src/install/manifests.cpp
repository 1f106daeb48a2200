#include <algorithm>
#include <kubeloop/manager/manifests.hpp>
#include <kubeloop/object/codec.hpp>

#include "base/quote.hpp"
#include "install/image_reference.hpp"
#include "install/manifest_deployment.hpp"
#include "install/manifest_parts.hpp"
#include "install/manifest_roles.hpp"
#include "install/manifest_webhooks.hpp"
#include "install/user_roles.hpp"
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

void append_objects(std::vector<DynamicObject>& objects, std::vector<DynamicObject> more) {
  std::ranges::move(more, std::back_inserter(objects));
}

}  // namespace

namespace detail {

Installation checked_installation(const Manager& manager, InstallOptions options) {
  const ManagerOptions& configured = manager.detail_core().options;
  if (options.namespace_.empty()) options.namespace_ = own_namespace_of(configured);
  Installation installation{configured, std::move(options)};
  check_installed_names(installation);
  check_installed_sizes(installation);
  check_shards(manager.detail_core());
  return installation;
}

std::set<std::string> namespaces_to_hold(const Manager& manager, const Installation& installation) {
  std::set<std::string> held;
  for (const Declaration* declaration : manager.detail_core().declarations()) {
    const auto places = namespaces_with_finalizers(*declaration, installation.manager.namespaces);
    held.insert(places.begin(), places.end());
  }
  held.erase(installation.options.namespace_);
  return held;
}

DynamicObject operator_account(const Installation& installation) {
  return to_dynamic(api::core::v1::ServiceAccount{.metadata = installation.metadata()});
}

std::vector<DynamicObject> workload_objects(const Manager& manager,
                                            const Installation& installation) {
  api::apps::v1::Deployment deployment = operator_deployment(installation);
  WebhookManifests webhooks =
      webhook_manifests(manager, installation, deployment.spec.template_.spec);
  std::vector<DynamicObject> objects = std::move(webhooks.serving);
  if (const auto service = metrics_service(installation)) {
    objects.push_back(to_dynamic(*service));
    if (installation.manager.observe.metrics_secure) {
      objects.push_back(metrics_reader_role(installation));
    }
  }
  objects.push_back(to_dynamic(deployment));
  if (const auto budget = disruption_budget(installation)) objects.push_back(to_dynamic(*budget));
  append_objects(objects, std::move(webhooks.configurations));
  return objects;
}

}  // namespace detail

std::vector<DynamicObject> manifests_for(const Manager& manager, InstallOptions options) {
  const auto installation = detail::checked_installation(manager, std::move(options));
  std::vector<DynamicObject> workload = detail::workload_objects(manager, installation);
  std::vector<DynamicObject> crds = detail::installed_crds(manager, installation);
  std::vector<DynamicObject> for_users = detail::viewer_and_editor_roles(installation, crds);

  std::vector<DynamicObject> objects;
  if (const auto space = namespace_to_create(installation)) objects.push_back(to_dynamic(*space));
  append_objects(objects, std::move(crds));
  append_objects(objects, std::move(for_users));
  objects.push_back(detail::operator_account(installation));
  append_objects(
      objects, detail::roles_for(installation, detail::installed_permissions(manager, installation),
                                 detail::namespaces_to_hold(manager, installation)));
  append_objects(objects, std::move(workload));
  return objects;
}

}  // namespace kubeloop
