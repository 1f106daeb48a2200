#include "sample_pod.hpp"

#include <fmt/core.h>
#include <openssl/sha.h>

#include <array>
#include <map>
#include <string>
#include <vector>

namespace kubeloop::bench {
namespace {

namespace core = api::core::v1;

constexpr std::size_t pods_per_deployment = 50;
constexpr std::size_t pods_per_namespace = 500;

/// 64 hexadecimal digits that look random.
std::string digest(const std::string& text) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> bytes{};
  SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(), bytes.data());
  constexpr std::string_view digits = "0123456789abcdef";
  std::string hex;
  for (const unsigned byte : bytes) hex += {digits[byte >> 4U], digits[byte & 0xFU]};
  return hex;
}

std::string uid_from(const std::string& text) {
  std::string uid = digest(text).substr(0, 32);
  for (const std::size_t place : {8U, 13U, 18U, 23U}) uid.insert(place, 1, '-');
  return uid;
}

/// A level of a FieldsV1: each key, escaped for JSON, with the text of what lies below it.
using Owned = std::map<std::string, std::string>;

std::string owned_text(const Owned& owned) {
  std::string text;
  for (const auto& [key, below] : owned) {
    text.append(text.empty() ? "{\"" : ",\"").append(key).append("\":").append(below);
  }
  return text + '}';
}

Owned with_leaves(Owned owned, std::initializer_list<std::string> names) {
  for (const std::string& name : names) owned.emplace("f:" + name, "{}");
  return owned;
}

/// A struct, map or list that is owned itself, with these plain fields and `rest`.
std::string owning(std::initializer_list<std::string> names, Owned rest = {}) {
  rest.emplace(".", "{}");
  return owned_text(with_leaves(std::move(rest), names));
}

std::string item_key(std::string_view field, std::string_view value) {
  return fmt::format(R"(k:{{\"{}\":\"{}\"}})", field, value);
}

std::string owned_of_container(const core::Container& container) {
  static const std::string probe =
      owning({"failureThreshold", "periodSeconds", "successThreshold", "timeoutSeconds"},
             {{"f:httpGet", owning({"path", "port", "scheme"})}});
  static const std::string amounts = owning({"cpu", "memory"});
  static const std::string setting = owning({"name", "value"});
  static const std::string reference = owning({"name"}, {{"f:valueFrom", owning({"fieldRef"})}});
  Owned env;
  for (const core::EnvVar& variable : container.env) {
    env[item_key("name", variable.name)] = variable.value_from ? reference : setting;
  }
  Owned mounts;
  for (const core::VolumeMount& mount : container.volume_mounts) {
    mounts[item_key("mountPath", mount.mount_path)] =
        mount.read_only ? owning({"mountPath", "name", "readOnly"}) : owning({"mountPath", "name"});
  }
  const std::string port = fmt::format(R"(k:{{\"containerPort\":{},\"protocol\":\"TCP\"}})",
                                       container.ports.front().container_port);
  return owning(
      {"args", "image", "imagePullPolicy", "name", "terminationMessagePath",
       "terminationMessagePolicy"},
      {{"f:env", owning({}, std::move(env))},
       {"f:livenessProbe", probe},
       {"f:readinessProbe", probe},
       {"f:ports", owning({}, {{port, owning({"containerPort", "name", "protocol"})}})},
       {"f:resources", owning({}, {{"f:limits", amounts}, {"f:requests", amounts}})},
       {"f:securityContext", owning({"allowPrivilegeEscalation", "readOnlyRootFilesystem"},
                                    {{"f:capabilities", owning({"drop"})}})},
       {"f:volumeMounts", owning({}, std::move(mounts))}});
}

std::string owned_by_creator(const core::Pod& pod) {
  const Owned metadata{
      {"f:annotations", owning({"checksum/config", "prometheus.io/port", "prometheus.io/scrape"})},
      {"f:generateName", "{}"},
      {"f:labels", owning({"app.kubernetes.io/name", "app.kubernetes.io/part-of",
                           "pod-template-hash", "tier"})},
      {"f:ownerReferences",
       owning({}, {{item_key("uid", pod.metadata.owner_references.front().uid), "{}"}})}};
  Owned containers;
  for (const core::Container& container : pod.spec.containers) {
    containers[item_key("name", container.name)] = owned_of_container(container);
  }
  const Owned volumes{{item_key("name", "config"),
                       owning({"name"}, {{"f:configMap", owning({"defaultMode", "name"})}})},
                      {item_key("name", "tmp"), owning({"emptyDir", "name"})},
                      {item_key("name", pod.spec.volumes.back().name),
                       owning({"name"}, {{"f:projected", owning({"defaultMode", "sources"})}})}};
  const Owned spec =
      with_leaves({{"f:containers", owned_text(containers)},
                   {"f:securityContext", owning({"fsGroup", "runAsNonRoot"})},
                   {"f:volumes", owning({}, volumes)}},
                  {"dnsPolicy", "enableServiceLinks", "nodeName", "restartPolicy", "schedulerName",
                   "serviceAccount", "serviceAccountName", "terminationGracePeriodSeconds"});
  return owned_text({{"f:metadata", owned_text(metadata)}, {"f:spec", owned_text(spec)}});
}

std::string owned_by_kubelet(const core::PodStatus& status) {
  static const std::string each = owning({"lastProbeTime", "lastTransitionTime", "status", "type"});
  Owned conditions;
  for (const core::PodCondition& condition : status.conditions) {
    conditions[item_key("type", condition.type)] = each;
  }
  const Owned owned =
      with_leaves({{"f:conditions", owning({}, std::move(conditions))},
                   {"f:podIPs", owning({}, {{item_key("ip", status.pod_ip), owning({"ip"})}})}},
                  {"containerStatuses", "hostIP", "hostIPs", "phase", "podIP", "startTime"});
  return owned_text({{"f:status", owned_text(owned)}});
}

ManagedFieldsEntry managed_by(std::string manager, Time time, std::string owned,
                              std::string subresource) {
  return {.manager = std::move(manager),
          .operation = "Update",
          .api_version = "v1",
          .time = time,
          .fields_type = "FieldsV1",
          .fields_v1 = RawJson::from_text(std::move(owned)),
          .subresource = std::move(subresource)};
}

core::ObjectFieldSelector own_metadata(const std::string& field) {
  return {.api_version = "v1", .field_path = "metadata." + field};
}

core::Container sample_container(const std::string& app, const std::string& name,
                                 const std::string& env_prefix, int port,
                                 const std::string& token_volume) {
  const core::Probe probe{.http_get = {{.path = "/healthz", .port = port, .scheme = "HTTP"}},
                          .timeout_seconds = 1,
                          .period_seconds = 10,
                          .success_threshold = 1,
                          .failure_threshold = 3};
  core::Container container{
      .name = name,
      .image = fmt::format("registry.example/{}/{}:1.{}.0", app, name,
                           std::stoi(digest(app).substr(0, 2), nullptr, 16)),
      .args = {fmt::format("--listen=:{}", port), fmt::format("--config=/etc/{}/config.yaml", name),
               "--log-level=info"},
      .ports = {{.name = name + "-http", .container_port = port, .protocol = "TCP"}},
      .resources = {.limits = {{"cpu", "1"}, {"memory", "512Mi"}},
                    .requests = {{"cpu", "100m"}, {"memory", "128Mi"}}},
      .volume_mounts = {{.name = "config", .read_only = true, .mount_path = "/etc/" + name},
                        {.name = "tmp", .mount_path = "/tmp"},
                        {.name = token_volume,
                         .read_only = true,
                         .mount_path = "/var/run/secrets/kubernetes.io/serviceaccount"}},
      .liveness_probe = probe,
      .readiness_probe = probe,
      .termination_message_path = "/dev/termination-log",
      .image_pull_policy = "IfNotPresent",
      .security_context = {{.capabilities = {{.drop = {"ALL"}}},
                            .read_only_root_filesystem = true,
                            .allow_privilege_escalation = false}},
      .termination_message_policy = "File"};
  for (std::size_t setting = 0; setting < 8; ++setting) {
    container.env.push_back(
        {.name = fmt::format("{}_SETTING_{}", env_prefix, setting),
         .value = digest(fmt::format("{}/{}/{}", app, name, setting)).substr(0, 8 + 3 * setting)});
  }
  container.env.push_back(
      {.name = "POD_NAME", .value_from = {{.field_ref = own_metadata("name")}}});
  container.env.push_back(
      {.name = "POD_NAMESPACE", .value_from = {{.field_ref = own_metadata("namespace")}}});
  return container;
}

core::PodSpec sample_spec(const std::string& app, const std::string& token_volume,
                          std::size_t node) {
  const std::vector<core::VolumeProjection> sources{
      {.service_account_token = {{.expiration_seconds = 3607, .path = "token"}}},
      {.config_map = {{.name = "kube-root-ca.crt",
                       .items = {{.key = "ca.crt", .path = "ca.crt"}}}}},
      {.downward_api = {
           {.items = {{.path = "namespace", .field_ref = own_metadata("namespace")}}}}}};
  const auto tolerating = [](const std::string& taint) {
    return core::Toleration{.key = "node.kubernetes.io/" + taint,
                            .operator_ = "Exists",
                            .effect = "NoExecute",
                            .toleration_seconds = 300};
  };
  return {.volumes = {{.name = "config",
                       .config_map = {{.name = app + "-config", .default_mode = 0644}}},
                      {.name = "tmp", .empty_dir = core::EmptyDirVolumeSource{}},
                      {.name = token_volume,
                       .projected = {{.sources = sources, .default_mode = 0644}}}},
          .containers = {sample_container(app, "main", "MAIN", 8080, token_volume),
                         sample_container(app, "proxy", "PROXY", 15000, token_volume)},
          .restart_policy = "Always",
          .termination_grace_period_seconds = 30,
          .dns_policy = "ClusterFirst",
          .service_account_name = app,
          .service_account = app,
          .node_name = fmt::format("node-{}", node),
          .security_context = {{.run_as_non_root = true, .fs_group = 2000}},
          .scheduler_name = "default-scheduler",
          .tolerations = {tolerating("not-ready"), tolerating("unreachable")},
          .priority = 0,
          .enable_service_links = true,
          .preemption_policy = "PreemptLowerPriority"};
}

core::PodStatus sample_status(const core::PodSpec& spec, std::size_t index, std::size_t node,
                              Time started) {
  core::PodStatus status{
      .phase = "Running",
      .host_ip = fmt::format("10.1.{}.{}", node / 250, node % 250 + 2),
      .pod_ip = fmt::format("10.{}.{}.{}", 64 + index / 62'500, index / 250 % 250, index % 250 + 2),
      .start_time = started,
      .qos_class = "Burstable"};
  status.host_ips.push_back({.ip = status.host_ip});
  status.pod_ips.push_back({.ip = status.pod_ip});
  for (const char* type :
       {"PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled"}) {
    status.conditions.push_back({.type = type, .status = "True", .last_transition_time = started});
  }
  for (const core::Container& container : spec.containers) {
    const std::string& image = container.image;
    status.container_statuses.push_back(
        {.name = container.name,
         .state = {.running = {{.started_at = started}}},
         .ready = true,
         .image = image,
         .image_id = image.substr(0, image.find(':')) + "@sha256:" + digest(image),
         .container_id = "containerd://" + digest(fmt::format("{}/{}", index, container.name)),
         .started = true});
  }
  return status;
}

}  // namespace

api::core::v1::Pod sample_pod(std::size_t index) {
  const std::string app = fmt::format("app-{}", index / pods_per_deployment);
  const std::string team = fmt::format("team-{}", index / pods_per_namespace);
  const std::string revision = digest(app).substr(0, 10);
  const std::string replica_set = app + '-' + revision;
  const std::string own = digest(fmt::format("pod/{}", index));
  const std::size_t node = std::stoul(own.substr(10, 4), nullptr, 16) % 300;
  constexpr std::int64_t midnight = 1'767'571'200;
  const Time started = Time::from_unix(midnight + static_cast<std::int64_t>(index % 86'400));
  const Time created = Time::from_unix(midnight - 3600 + static_cast<std::int64_t>(index / 100));

  core::Pod pod{.metadata = {.name = fmt::format("{}-{}{}", replica_set, own.substr(0, 5),
                                                 index % pods_per_deployment),
                             .generate_name = replica_set + '-',
                             .namespace_ = team,
                             .uid = uid_from(own),
                             .resource_version = std::to_string(1000 + 2 * index),
                             .generation = 1,
                             .creation_timestamp = created,
                             .labels = {{"app.kubernetes.io/name", app},
                                        {"app.kubernetes.io/part-of", team},
                                        {"pod-template-hash", revision},
                                        {"tier", "backend"}},
                             .annotations = {{"checksum/config", digest(app + "/config")},
                                             {"prometheus.io/port", "8080"},
                                             {"prometheus.io/scrape", "true"}},
                             .owner_references = {{.kind = "ReplicaSet",
                                                   .name = replica_set,
                                                   .uid = uid_from(app + "/uid"),
                                                   .api_version = "apps/v1",
                                                   .controller = true,
                                                   .block_owner_deletion = true}}},
                .spec = sample_spec(app, "kube-api-access-" + own.substr(5, 5), node)};
  pod.status = sample_status(pod.spec, index, node, started);
  pod.metadata.managed_fields = {
      managed_by("kube-controller-manager", created, owned_by_creator(pod), ""),
      managed_by("kubelet", created, owned_by_kubelet(pod.status), "status")};
  return pod;
}

}  // namespace kubeloop::bench
