#include "controller/destination.hpp"

#include <fmt/core.h>

#include <kubeloop/object/owners.hpp>

#include "base/quote.hpp"
#include "object/table_walk.hpp"

namespace kubeloop::detail {

Destination destination_of(Reconciliation& run, const TypeTable& table, const void* object,
                           bool owned) {
  const Declaration& declaration = run.controller().declaration();
  ApiResource resource = resource_of(table);
  const auto is_its_kind = [&](const ApiResource& declared) {
    if (table.shape != Shape::dynamic) return declared == resource;
    const auto& dynamic = as<DynamicObject>(object);
    return declared.kind == dynamic.kind && declared.api_version() == dynamic.api_version;
  };
  const SourceSpec* cached = nullptr;
  bool declared_owned = false;
  for (const ResourceVerbs& use : declaration.uses) {
    if (is_its_kind(use.resource)) resource = use.resource;
  }
  for (const auto& source : declaration.sources) {
    if (!source->view.cluster.empty() || !is_its_kind(source->view.resource)) continue;
    resource = source->view.resource;
    declared_owned = declared_owned || source->role == Role::owned;
    // A trimmed object cannot show that an apply would change nothing.
    const bool whole = source->view.table == &table && !source->view.transform;
    if (whole && (cached == nullptr || source->role == Role::owned)) cached = source.get();
  }
  const std::string kind =
      table.shape == Shape::dynamic ? printable(as<DynamicObject>(object).kind) : resource.kind;
  if (resource.plural.empty() || (owned && !declared_owned)) {
    throw InvalidArgument(fmt::format(
        "cannot write a {0}: {1} does not declare that kind. Add {2}.", kind,
        declaration.class_name, owned ? "setup.owns<" + kind + ">()" : "setup.permits(...)"));
  }
  return {.access = ResourceAccess(run.controller().client({}), std::move(resource), table, ""),
          .source = cached};
}

void place(Reconciliation& run, const ApiResource& resource, ObjectMeta& metadata, bool owned) {
  if (resource.scope == Scope::cluster) {
    metadata.namespace_.clear();
  } else if (metadata.namespace_.empty()) {
    metadata.namespace_ = run.key().namespace_;
  }
  if (!owned) return;
  const ObjectMeta& owner = run.metadata("make a child");
  const ViewSpec& owners = run.controller().declaration().primary->view;
  if (!owners.cluster.empty()) {
    throw InvalidArgument(
        "an object of another cluster cannot own one here: the garbage collector would delete it. "
        "Use apply and a finalizer.");
  }
  const ApiResource& owner_kind = owners.resource;
  add_owner(metadata,
            {.kind = owner_kind.kind,
             .name = owner.name,
             .uid = owner.uid,
             .api_version = owner_kind.api_version(),
             .controller = true,
             .block_owner_deletion = true},
            owner);
}

}  // namespace kubeloop::detail
