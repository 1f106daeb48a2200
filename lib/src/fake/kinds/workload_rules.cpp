#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <sstream>

#include "fake/kinds/rules.hpp"

namespace kubeloop::fake::detail {
namespace {

void validate_selected_template(const Check& spec, std::string_view noun) {
  const Check selector = spec["selector"];
  const Check labels = spec["template"]["metadata"]["labels"];
  selector.required();
  const std::optional<Selector> terms = selector.selector();
  if (terms && terms->empty())
    selector.invalid(fmt::format("empty selector is invalid for {}", noun));
  const auto label = [&](const std::string& key) {
    const Json& value = lookup::at(labels.json(), key);
    return value.is_null() ? std::nullopt : std::optional(lookup::text(value));
  };
  if (!selector || (terms && !terms->matches(label))) {
    labels.invalid("`selector` does not match template `labels`");
  }
}

void validate_long_running(const Check& spec, std::string_view controller) {
  const Check pod = spec["template"]["spec"];
  pod["restartPolicy"].one_of({"Always"});
  if (const Check deadline = pod["activeDeadlineSeconds"]) {
    deadline.forbidden(fmt::format("activeDeadlineSeconds in {} is not Supported", controller));
  }
  spec["minReadySeconds"].not_negative();
  spec["revisionHistoryLimit"].not_negative();
}

void validate_replicated(const Check& spec, const Json& live, std::string_view noun,
                         std::string_view controller) {
  spec["replicas"].not_negative();
  validate_selected_template(spec, noun);
  validate_pod_template(spec["template"]);
  validate_long_running(spec, controller);
  if (!live.is_null()) spec["selector"].unchanged_from(lookup::at(live, "spec", "selector"));
}

// Returns the count or the percentage.
std::int64_t validate_count_or_percent(const Check& amount) {
  if (!amount.json().is_string()) {
    amount.not_negative();
    return amount.integer();
  }
  const std::string_view text = amount.text();
  std::uint32_t percent = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), percent);
  if (error == std::errc() && std::string_view(stop, text.data() + text.size()) == "%") {
    return percent;
  }
  amount.invalid("a valid percent string must be a numeric string followed by an ending '%'");
  return 1;
}

void validate_deployment_strategy(const Check& strategy) {
  const Check rolling = strategy["rollingUpdate"];
  const std::string_view type = strategy["type"].text();
  if (type == "RollingUpdate") {
    const Check unavailable = rolling["maxUnavailable"];
    const std::int64_t down = validate_count_or_percent(unavailable);
    if (validate_count_or_percent(rolling["maxSurge"]) == 0 && down == 0) {
      unavailable.invalid("may not be 0 when `maxSurge` is 0");
    }
    if (unavailable.json().is_string() && down > 100) {
      unavailable.invalid("must not be greater than 100%");
    }
  } else if (type != "Recreate") {
    strategy.add(
        Cause::unsupported(strategy.path(), strategy.json(), {"Recreate", "RollingUpdate"}));
  } else if (rolling) {
    rolling.forbidden("may not be specified when strategy `type` is 'Recreate'");
  }
}

// The Pods of a StatefulSet also get a volume for each claim template.
void validate_stateful_template(const Check& spec) {
  Json pod_template = spec["template"].json();
  JsonArray volumes = lookup::items(pod_template, "spec", "volumes");
  for (const Json& claim : lookup::items(spec.json(), "volumeClaimTemplates")) {
    const Json& name = lookup::at(claim, "metadata", "name");
    const auto has_name = [&](const Json& volume) { return lookup::at(volume, "name") == name; };
    if (std::ranges::none_of(volumes, has_name)) volumes.emplace_back(JsonObject{{"name", name}});
  }
  lookup::make(pod_template, "spec")["volumes"] = std::move(volumes);
  Causes causes;
  validate_pod_template(Check(pod_template, spec["template"].path(), causes));
  for (Cause& cause : causes) spec.add(std::move(cause));
}

void validate_job_spec(const Check& spec) {
  for (const char* count : {"parallelism", "completions", "activeDeadlineSeconds", "backoffLimit",
                            "ttlSecondsAfterFinished"}) {
    spec[count].not_negative();
  }
  spec["completionMode"].one_of({"NonIndexed", "Indexed"});
  if (spec["completionMode"].text() == "Indexed") {
    spec["completions"].required("when completion mode is Indexed");
  }
  validate_pod_template(spec["template"]);
  const Check restart = spec["template"]["spec"]["restartPolicy"];
  if (restart.text() == "Always") restart.missing(R"(valid values: "OnFailure", "Never")");
}

// A Job that is suspended and never ran may still be steered to other nodes.
Json fixed_part_of_job_template(Json pod_template, const Json& live) {
  if (!lookup::flag(live, "spec", "suspend") || lookup::has(live, "status", "startTime")) {
    return pod_template;
  }
  lookup::make(pod_template).erase("metadata");
  for (const char* key : {"affinity", "nodeSelector", "tolerations", "schedulingGates"}) {
    lookup::make(pod_template, "spec").erase(key);
  }
  return pod_template;
}

void validate_job_update(const Check& spec, const Json& live) {
  const Json& before = lookup::at(live, "spec");
  if (spec["completionMode"].text() != "Indexed") {
    spec["completions"].unchanged_from(lookup::at(before, "completions"));
  } else if (spec["completions"].json() != spec["parallelism"].json()) {
    spec["completions"].unchanged_from(lookup::at(before, "completions"),
                                       "can only be modified in tandem with spec.parallelism");
  }
  spec["selector"].unchanged_from(lookup::at(before, "selector"));
  if (fixed_part_of_job_template(spec["template"].json(), live) !=
      fixed_part_of_job_template(lookup::at(before, "template"), live)) {
    spec["template"].invalid("field is immutable");
  }
  for (const char* key : {"completionMode", "podFailurePolicy", "backoffLimitPerIndex", "managedBy",
                          "successPolicy"}) {
    spec[key].unchanged_from(lookup::at(before, key));
  }
}

void validate_schedule(const Check& schedule) {
  if (schedule.text().empty()) return schedule.missing();
  if (schedule.text().starts_with('@')) return;
  std::istringstream words{std::string(schedule.text())};
  std::size_t count = 0;
  for (std::string word; words >> word;) ++count;
  if (count == 5) return;
  schedule.invalid(
      fmt::format("expected exactly 5 fields, found {}: [{}]", count, schedule.text()));
}

}  // namespace

void validate_deployment(const Check& deployment, const Json& live) {
  const Check spec = deployment["spec"];
  validate_replicated(spec, live, "deployment", "ReplicaSet");
  validate_deployment_strategy(spec["strategy"]);
  const Check deadline = spec["progressDeadlineSeconds"];
  deadline.not_negative();
  if (deadline.integer() <= spec["minReadySeconds"].integer()) {
    deadline.invalid("must be greater than minReadySeconds");
  }
}

void validate_replica_set(const Check& set, const Json& live) {
  validate_replicated(set["spec"], live, "deployment", "ReplicaSet");
}

void prepare_daemon_set(const PendingWrite& write) {
  constexpr std::string_view key = "deprecated.daemonset.template.generation";
  std::int64_t generation = 1;
  if (write.live != nullptr) {
    const std::string_view text = lookup::text(*write.live, "metadata", "annotations", key);
    std::from_chars(text.data(), text.data() + text.size(), generation);
    if (lookup::at(*write.live, "spec", "template") !=
        lookup::at(write.object, "spec", "template")) {
      ++generation;
    }
  }
  lookup::make(write.object, "metadata", "annotations")[key] = std::to_string(generation);
}

void validate_daemon_set(const Check& set, const Json& live) {
  validate_replicated(set["spec"], live, "daemonset", "DaemonSet");
}

void validate_stateful_set(const Check& set, const Json& live) {
  const Check spec = set["spec"];
  const Check policy = spec["podManagementPolicy"];
  if (policy.text() != "OrderedReady" && policy.text() != "Parallel") {
    policy.invalid("must be 'OrderedReady' or 'Parallel'");
  }
  const Check strategy = spec["updateStrategy"];
  if (strategy["type"].text() == "RollingUpdate") {
    strategy["rollingUpdate"]["partition"].not_negative();
  } else if (strategy["type"].text() != "OnDelete") {
    strategy.invalid("must be 'RollingUpdate' or 'OnDelete'");
  } else if (strategy["rollingUpdate"]) {
    strategy["rollingUpdate"].invalid("only allowed for updateStrategy 'RollingUpdate'");
  }
  spec["replicas"].not_negative();
  validate_selected_template(spec, "statefulset");
  validate_stateful_template(spec);
  validate_long_running(spec, "StatefulSet");
  if (live.is_null()) return;
  for (const char* key :
       {"selector", "serviceName", "volumeClaimTemplates", "podManagementPolicy"}) {
    if (spec[key].json() == lookup::at(live, "spec", key)) continue;
    return spec.forbidden(
        "updates to statefulset spec for fields other than 'replicas', 'ordinals', 'template', "
        "'updateStrategy', 'revisionHistoryLimit', 'persistentVolumeClaimRetentionPolicy' and "
        "'minReadySeconds' are forbidden");
  }
}

void validate_replica_counts(const Check& status) {
  for (const auto& entry : lookup::members(status.json())) {
    if (entry.value().is_number()) status[entry.key()].not_negative();
  }
  for (const char* key :
       {"updatedReplicas", "readyReplicas", "availableReplicas", "currentReplicas"}) {
    if (status[key].integer() <= std::max<std::int64_t>(status["replicas"].integer(), 0)) continue;
    status[key].invalid("cannot be greater than status.replicas");
  }
  if (status["availableReplicas"].integer() > status["readyReplicas"].integer()) {
    status["availableReplicas"].invalid("cannot be greater than readyReplicas");
  }
}

void prepare_job(const PendingWrite& write) {
  Json& job = write.object;
  if (write.live != nullptr || lookup::flag(job, "spec", "manualSelector")) return;
  const Json name = lookup::at(job, "metadata", "name");
  const Json uid = lookup::at(job, "metadata", "uid");
  const bool shares_labels = lookup::at(job, "metadata", "labels") ==
                             lookup::at(job, "spec", "template", "metadata", "labels");
  lookup::make(job, "spec", "selector", "matchLabels")
      .emplace("batch.kubernetes.io/controller-uid", uid);
  JsonObject& labels = lookup::make(job, "spec", "template", "metadata", "labels");
  labels.emplace("batch.kubernetes.io/controller-uid", uid);
  labels.emplace("batch.kubernetes.io/job-name", name);
  labels.emplace("controller-uid", uid);
  labels.emplace("job-name", name);
  if (shares_labels) lookup::make(job, "metadata")["labels"] = labels;
}

void validate_job(const Check& job, const Json& live) {
  const Check spec = job["spec"];
  if (live.is_null() && !lookup::flag(spec.json(), "manualSelector")) {
    const JsonObject& generated = lookup::members(spec.json(), "selector", "matchLabels");
    if (generated.size() != 1 || generated.begin()->value() != job["metadata"]["uid"].json()) {
      spec["selector"].invalid("`selector` not auto-generated");
    }
  } else {
    validate_selected_template(spec, "job");
  }
  validate_job_spec(spec);
  if (!live.is_null()) validate_job_update(spec, live);
}

void validate_cron_job(const Check& job, const Json& live) {
  const Check spec = job["spec"];
  validate_schedule(spec["schedule"]);
  spec["concurrencyPolicy"].one_of({"Allow", "Forbid", "Replace"});
  validate_job_spec(spec["jobTemplate"]["spec"]);
  for (const char* count :
       {"startingDeadlineSeconds", "successfulJobsHistoryLimit", "failedJobsHistoryLimit"}) {
    spec[count].not_negative();
  }
  // The names of its Jobs are eleven characters longer.
  const Check name = job["metadata"]["name"];
  if (live.is_null() && name.text().size() > 52) name.invalid("must be no more than 52 characters");
}

}  // namespace kubeloop::fake::detail
