#include "fake/deletion.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "fake/catalog.hpp"
#include "fake/object_view.hpp"
#include "fake/refusal.hpp"

namespace kubeloop::fake::detail {
namespace {

void check_delete_preconditions(const ServedResource& resource, const MetadataView& live,
                                const DeleteOptions& options) {
  if (!options.preconditions) return;
  const auto check = [&](std::string_view field, const std::optional<std::string>& wanted,
                         std::string_view actual, std::string_view guess) {
    if (!wanted || *wanted == actual) return;
    throw Refusal::conflict(resource.api.group, resource.api.kind, live.name(),
                            fmt::format("the {0} in the precondition ({1}) does not match the {0} "
                                        "in record ({2}). The object might have been {3}",
                                        field, *wanted, actual, guess));
  };
  check("UID", options.preconditions->uid, live.uid(), "deleted and then recreated");
  check("ResourceVersion", options.preconditions->resource_version, live.version(), "modified");
}

/// The finalizer that asks the garbage collector for the mode of this deletion, or "".
std::string_view collector_finalizer(const ServedResource& resource, const MetadataView& live,
                                     const DeleteOptions& options) {
  if (resource.collection == "events") return "";
  if (options.orphan_dependents) return *options.orphan_dependents ? orphan_finalizer : "";
  if (options.propagation_policy) {
    if (*options.propagation_policy == "Orphan") return orphan_finalizer;
    return *options.propagation_policy == "Foreground" ? foreground_finalizer : "";
  }
  if (live.has_finalizer(foreground_finalizer)) return foreground_finalizer;
  const bool orphan = live.has_finalizer(orphan_finalizer) || orphans_by_default(resource);
  return orphan ? orphan_finalizer : "";
}

void set_collector_finalizer(Json& object, std::string_view wanted) {
  for (const std::string_view finalizer : {orphan_finalizer, foreground_finalizer}) {
    set_finalizer(lookup::make(object, "metadata"), finalizer, finalizer == wanted);
  }
}

void mark_deleting(Json& object, std::int64_t unix_seconds, std::int64_t grace) {
  const MetadataView before(object);
  const std::int64_t generation = before.deleting() ? 0 : lookup::integer(before["generation"]);
  JsonObject& metadata = lookup::make(object, "metadata");
  if (generation > 0 && generation < INT64_MAX) metadata["generation"] = generation + 1;
  metadata["deletionTimestamp"] = Time::from_unix(unix_seconds).to_string();
  metadata["deletionGracePeriodSeconds"] = grace;
}

std::int64_t deletion_second(const MetadataView& metadata) {
  return Time::parse(lookup::text(metadata["deletionTimestamp"])).unix_seconds();
}

std::int64_t usable_grace(std::int64_t seconds) {
  return seconds < 0 ? 1 : std::min<std::int64_t>(seconds, INT32_MAX);
}

/// Only a Pod that may be running on a node is given time.
std::int64_t pod_grace(const Json& pod, const DeleteOptions& options) {
  const std::string_view phase = lookup::text(pod, "status", "phase");
  if (lookup::text(pod, "spec", "nodeName").empty() || phase == "Succeeded" || phase == "Failed")
    return 0;
  return usable_grace(options.grace_period_seconds.value_or(
      lookup::integer(pod, "spec", "terminationGracePeriodSeconds")));
}

DeletionPlan plan_ordinary_deletion(const ServedResource& resource, const Json& live,
                                    const DeleteOptions& options, Time now) {
  const MetadataView metadata(live);
  const std::string_view finalizer = collector_finalizer(resource, metadata, options);
  const bool graceful = resource.collection == "pods";
  if (!graceful && finalizer.empty() && metadata.finalizers().empty()) {
    return {.remove = true};
  }

  Json marked = live;
  set_collector_finalizer(marked, finalizer);
  const bool held = !MetadataView(marked).finalizers().empty();
  std::int64_t grace = 0;
  if (metadata.grace_seconds() > 0) {
    // A second request can only shorten the wait.
    grace = usable_grace(options.grace_period_seconds.value_or(metadata.grace_seconds()));
    if (grace >= metadata.grace_seconds()) return {};
    const std::int64_t due = deletion_second(metadata) - metadata.grace_seconds() + grace;
    if (due < now.unix_seconds()) grace = std::min<std::int64_t>(grace, 1);
    mark_deleting(marked, std::max(due, now.unix_seconds()), grace);
  } else if (graceful && !metadata.deleting()) {
    grace = pod_grace(live, options);
    mark_deleting(marked, now.unix_seconds() + grace, grace);
  } else if (held) {
    const std::int64_t since = metadata.deleting() ? deletion_second(metadata) : INT64_MAX;
    mark_deleting(marked, std::min(since, now.unix_seconds()), 0);
  } else {
    return {.remove = true};
  }
  return {.marked = std::move(marked), .remove = !held && grace == 0};
}

bool has_namespace_finalizers(const ServedResource& resource, const Json& object) {
  return resource.collection == namespace_collection &&
         !lookup::items(object, "spec", "finalizers").empty();
}

}  // namespace

DeletionPlan plan_deletion(const ServedResource& resource, const Json& live,
                           const DeleteOptions& options, Time now) {
  const MetadataView metadata(live);
  const bool is_namespace = resource.collection == namespace_collection;
  const std::string_view name = metadata.name();
  if (is_namespace && (name == "default" || name == "kube-system" || name == "kube-public")) {
    throw Refusal::forbidden(resource.api, name, "this namespace may not be deleted");
  }
  check_delete_preconditions(resource, metadata, options);
  if (metadata.deleting() && has_namespace_finalizers(resource, live)) return {};
  if (metadata.deleting() || (!is_namespace && resource.collection != definition_collection)) {
    return plan_ordinary_deletion(resource, live, options, now);
  }

  // These two first wait for their contents to go.
  Json marked = live;
  lookup::make(marked, "metadata")["deletionTimestamp"] = now.to_string();
  if (is_namespace) {
    lookup::make(marked, "status")["phase"] = "Terminating";
    set_collector_finalizer(marked, collector_finalizer(resource, metadata, options));
  } else {
    set_finalizer(lookup::make(marked, "metadata"), definition_finalizer, true);
    put_condition(marked,
                  {"Terminating", true, "InstanceDeletionPending",
                   "CustomResourceDefinition marked for deletion; CustomResource deletion will "
                   "begin soon"},
                  now);
  }
  return {.marked = std::move(marked)};
}

bool update_finishes_deletion(const ServedResource& resource, const Json& live,
                              const Json& object) {
  const MetadataView before(live);
  return before.deleting() && before.grace_seconds() == 0 &&
         MetadataView(object).finalizers().empty() && !has_namespace_finalizers(resource, object);
}

bool deletion_returns_object(const ServedResource& resource) {
  static constexpr auto returned = std::to_array<std::string_view>(
      {"namespaces", "persistentvolumeclaims", "persistentvolumes", "pods", "podtemplates",
       "resourcequotas", "serviceaccounts", "services"});
  if (resource.custom) return false;
  if (resource.api.group == "storage.k8s.io") return resource.api.kind != "CSIStorageCapacity";
  return resource.api.group == "resource.k8s.io" ||
         std::ranges::find(returned, resource.collection) != returned.end();
}

bool orphans_by_default(const ServedResource& resource) {
  return resource.collection == "jobs.batch" || resource.collection == "replicationcontrollers";
}

}  // namespace kubeloop::fake::detail
