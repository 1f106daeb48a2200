#include "manager/placement.hpp"

#include <algorithm>

#include "controller/declaration_rules.hpp"

namespace kubeloop::detail {

std::unique_ptr<Controller> Placement::place(ControllerParts parts, ClusterRuntime& cluster) {
  const ManagerOptions& options = core_.options;
  const ControllerSite site{.loop = loops_.owner(),
                            .side_loops = loops_.first(parts.instances.size() - 1),
                            .reach = reach_from(cluster),
                            .binding = {options.namespaces, options.resync, options.decoded_budget,
                                        ownership_.holdings()},
                            .role = role_of(parts.declaration()),
                            .hooks = core_.hooks,
                            .share = share_for(parts.declaration(), cluster.name()),
                            .hand_over_grace = options.shutdown_grace,
                            .epoch = [&ownership = ownership_] { return ownership.epoch(); }};
  parts.probe->trace_with(core_.tracer);
  probes_.add(parts.probe);
  return std::make_unique<Controller>(std::move(parts), site);
}

void Placement::check_reach(const Declaration& declaration) const {
  const Reach reach = reach_from(clusters_.home());
  for (const auto& source : declaration.sources) std::ignore = reach.named(source->view.cluster);
}

Reach Placement::reach_from(ClusterRuntime& cluster) const {
  std::vector<ClusterRuntime*> lasting;
  lasting.reserve(core_.clusters.size());
  for (const auto& [name, address] : core_.clusters) lasting.push_back(&clusters_.at(name));
  return {cluster, lasting};
}

std::shared_ptr<Share> Placement::share_for(const Declaration& declaration,
                                            const std::string& cluster) const {
  if (!ownership_.holdings()) return nullptr;
  std::optional<std::size_t> only;
  if (declaration.per_cluster) {
    only = core_.shards_fleet() ? bucket_of(cluster) : extra_bucket;
  } else if (declaration.shard_by == ShardBy::nothing) {
    only = extra_bucket;
  }
  return std::make_shared<Share>(ownership_.holdings(), declaration.shard_by, only);
}

KindRole Placement::role_of(const Declaration& declaration) const {
  using enum KindRole::Generation;
  if (!declaration.primary) return {};
  const ViewSpec& view = declaration.primary->view;
  const Provenance provenance = core_.kinds.provenance_of(view.resource);
  // A kind with no struct is rarely the operator's own.
  const bool has_struct = view.table->kind != nullptr;
  if (is_built_in(view) || provenance == Provenance::others ||
      (!has_struct && provenance != Provenance::own)) {
    return {.is_guest = true, .generation = never};
  }
  if (declaration.keeps_ready_condition) return {.generation = with_ready};

  std::vector<const Declaration*> fellows = core_.declarations();
  std::erase_if(fellows, [&](const Declaration* other) {
    return other->id == declaration.id || !may_share_objects(declaration, *other);
  });
  if (fellows.empty()) return {.generation = always};
  const bool one_keeps_ready = std::ranges::any_of(fellows, &Declaration::keeps_ready_condition);
  return {.generation = one_keeps_ready ? never : with_status};
}

}  // namespace kubeloop::detail
