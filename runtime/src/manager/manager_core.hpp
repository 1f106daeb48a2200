#pragma once

#include <algorithm>
#include <cerrno>
#include <kubeloop/manager/manager.hpp>

#include "controller/controller.hpp"
#include "manager/controller_recipe.hpp"
#include "manager/kinds.hpp"
#include "observe/health_checks.hpp"
#include "webhook/webhook_set.hpp"

namespace kubeloop::detail {

class Operation;

/// A controller that each member of the fleet gets.
struct FleetPlan {
  ControllerRecipe recipe{};
  /// What the `setup` of an instance said that serves no cluster.
  std::shared_ptr<const Declaration> prototype{};
};

struct TaskPlan {
  std::function<Task<>(Client)> task{};
  TaskOptions options{};
};

/// All that a Manager was told before it runs.
class ManagerCore {
 public:
  ManagerOptions options;
  /// The first half of the field manager of a controller that has no name. Programs that chose no
  /// name either must not pass for each other.
  std::string identity =
      options.name == ManagerOptions().name ? program_invocation_short_name : options.name;
  std::vector<ControllerParts> controllers{};
  std::vector<FleetPlan> fleet_controllers{};
  std::vector<std::shared_ptr<ClusterProvider>> providers{};
  std::vector<TaskPlan> tasks{};
  WebhookSet webhooks{};
  Kinds kinds{};
  /// Those that last. The home cluster has the empty name, and is added by `run`.
  std::map<std::string, ClusterAddress> clusters{};
  ControllerHooks hooks{};
  /// Called, perhaps more than once, and from any thread, when the run begins to end for any cause.
  std::function<void()> on_ending{};
  Metrics metrics{};
  /// Null while tracing is off.
  std::shared_ptr<Tracer> tracer{};
  HealthChecks health{"healthz"};
  HealthChecks readiness{"readyz"};
  /// It logs in with a ClusterConfig, so it may be running as the account that `manifests` prints.
  bool holds_rights = false;
  bool started = false;
  /// Set while it runs.
  Operation* current = nullptr;

  /// With shards on, the members of the fleet are spread over the replicas. One that serves a
  /// member runs all its controllers, so each must allow that.
  [[nodiscard]] bool shards_fleet() const {
    return !fleet_controllers.empty() &&
           std::ranges::none_of(fleet_controllers, [](const FleetPlan& plan) {
             return plan.prototype->shard_by == ShardBy::nothing;
           });
  }

  /// One for each controller, those of the fleet included.
  [[nodiscard]] std::vector<const Declaration*> declarations() const {
    std::vector<const Declaration*> all;
    all.reserve(controllers.size() + fleet_controllers.size());
    for (const ControllerParts& parts : controllers) all.push_back(&parts.declaration());
    for (const FleetPlan& plan : fleet_controllers) all.push_back(plan.prototype.get());
    return all;
  }
};

}  // namespace kubeloop::detail
