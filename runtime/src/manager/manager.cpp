#include <algorithm>
#include <kubeloop/config/connect.hpp>
#include <kubeloop/manager/manager.hpp>
#include <kubeloop/object/crd.hpp>
#include <thread>

#include <boost/core/demangle.hpp>

#include "base/ascii.hpp"
#include "base/quote.hpp"
#include "loop/children.hpp"
#include "manager/manager_run.hpp"

namespace kubeloop {
namespace {

using detail::Declaration;
using detail::ManagerCore;

std::string short_class_name(const std::type_info& type) {
  const std::string full = boost::core::demangle(type.name());
  const std::size_t scope = full.rfind("::", full.find('<'));
  return scope == std::string::npos ? full : full.substr(scope + 2);
}

void complete_declaration(Declaration& declaration) {
  if (declaration.primary && declaration.primary->view.resource.plural.empty()) {
    throw InvalidArgument(declaration.class_name +
                          " reconciles no kind. Add setup.primary({.resource = ...}).");
  }
  if (!declaration.name.empty()) return;
  if (!declaration.primary) {
    throw InvalidArgument(declaration.class_name + " has no name. Add setup.name(\"...\").");
  }
  declaration.name = detail::to_lower(declaration.primary->view.resource.kind);
}

void check_not_started(const ManagerCore& core) {
  if (core.started)
    throw InvalidArgument("this Manager has started: it cannot change, or run again");
}

TransportFactory transport_for(const ClusterConfig& config, const Logger& log) {
  return [config, log](const Loop& loop) { return connect(loop, config, log); };
}

Task<> run_manager(ManagerCore& core) {
  detail::ManagerRun run(core, co_await this_loop());
  co_await detail::run_shielded(run.run(), [&] { run.stop(core.options.shutdown_grace); });
}

}  // namespace

Manager::Manager(ManagerOptions options) : core_(new ManagerCore{.options = std::move(options)}) {}

Manager::~Manager() = default;

ControllerHandle Manager::add_controller(const std::type_info& type, unsigned loops,
                                         const detail::ReconcilerFactory& make) {
  check_not_started(*core_);
  const std::size_t count = loops == 0 ? std::max(1U, std::thread::hardware_concurrency()) : loops;
  detail::ControllerPlan plan{.inbox = std::make_shared<detail::Inbox>()};
  const auto ledger = std::make_shared<detail::WriteLedger>();
  for (std::size_t index = 0; index < count; ++index) {
    const auto declaration = std::make_shared<Declaration>();
    declaration->class_name = short_class_name(type);
    declaration->id = std::to_string(core_->controllers.size());
    declaration->handle = ControllerHandle(plan.inbox);
    const std::shared_ptr<detail::AnyReconciler> reconciler = make();
    if (!reconciler)
      throw InvalidArgument("the factory of " + declaration->class_name + " gave null");
    reconciler->detail_declare(*declaration);
    complete_declaration(*declaration);
    plan.loops.push_back({reconciler, declaration, ledger, {index, count}});
  }
  for (const detail::ControllerPlan& other : core_->controllers) {
    if (other.declaration().name != plan.declaration().name) continue;
    // They would be one field manager, and remove each other's fields.
    throw InvalidArgument(other.declaration().class_name + " and " + plan.declaration().class_name +
                          " are both named " + detail::quote(plan.declaration().name) +
                          ". Give one another name with setup.name(\"...\").");
  }
  return core_->controllers.emplace_back(std::move(plan)).declaration().handle;
}

void Manager::add_task(std::function<Task<>(Client)> task, TaskOptions options) {
  check_not_started(*core_);
  core_->tasks.push_back({std::move(task), std::move(options)});
}

void Manager::add_cluster(std::string name, const ClusterConfig& config) {
  add_cluster(std::move(name), transport_for(config, core_->options.log));
}

void Manager::add_cluster(std::string name, TransportFactory transport) {
  check_not_started(*core_);
  if (name.empty() || core_->clusters.contains(name)) {
    throw InvalidArgument("a further cluster needs a name of its own, not " + detail::quote(name));
  }
  core_->clusters.emplace(std::move(name), std::move(transport));
}

std::vector<Permission> Manager::permissions() const {
  std::vector<Permission> all;
  for (const detail::ControllerPlan& plan : core_->controllers) {
    std::ranges::move(plan.declaration().all_permissions(core_->options.namespaces),
                      std::back_inserter(all));
  }
  for (const detail::TaskPlan& plan : core_->tasks) {
    std::ranges::copy(plan.options.permissions, std::back_inserter(all));
  }
  std::ranges::move(detail::election_permissions(core_->options), std::back_inserter(all));
  return all;
}

std::vector<DynamicObject> Manager::crds() const {
  std::vector<const detail::TypeTable*> tables;
  for (const detail::ControllerPlan& plan : core_->controllers) {
    for (const auto& source : plan.declaration().sources) {
      const detail::TypeTable* table = source->view.table;
      const bool own =
          !table->built_in && table->kind != nullptr && source->role == detail::Role::primary;
      if (own && std::ranges::find(tables, table) == tables.end()) tables.push_back(table);
    }
  }
  std::vector<DynamicObject> definitions;
  definitions.reserve(tables.size());
  for (const detail::TypeTable* table : tables) definitions.push_back(detail::crd_for(*table));
  return definitions;
}

Task<> Manager::run(const ClusterConfig& config) {
  if (core_->options.client.default_namespace.empty()) {
    core_->options.client.default_namespace = config.namespace_;
  }
  return run(transport_for(config, core_->options.log));
}

Task<> Manager::run(TransportFactory transport) {
  check_not_started(*core_);
  core_->started = true;
  core_->clusters.emplace("", std::move(transport));
  return run_manager(*core_);
}

}  // namespace kubeloop
