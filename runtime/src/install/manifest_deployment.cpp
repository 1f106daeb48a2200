#include "install/manifest_deployment.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include "base/quote.hpp"
#include "base/utf8.hpp"
#include "http/tcp.hpp"
#include "manager/leadership.hpp"
#include "manager/stopping.hpp"
#include "object/names.hpp"
#include "observe/bind_address.hpp"

namespace kubeloop::detail {
namespace {

/// A kubelet expands `$(NAME)` in an argument, and reads `$$` as one dollar sign.
std::string literal_argument(const std::string& argument) {
  if (!is_utf8(argument) || argument.find('\0') != std::string::npos) {
    // Not its value, which may be a credential.
    throw InvalidArgument("a container's argument must be UTF-8 with no NUL, unlike " +
                          (argument.starts_with("--")
                               ? quote(argument.substr(0, argument.find('=')))
                               : "one of these"));
  }
  std::string escaped;
  for (const char letter : argument) escaped.append(letter == '$' ? 2 : 1, letter);
  return escaped;
}

/// A Pod's address is not known beforehand, so only a fixed port on every interface will do.
bool is_open_to_cluster(const std::optional<Endpoint>& endpoint) {
  const auto is_zero = [](auto byte) { return byte == decltype(byte){}; };
  return endpoint && endpoint->port != 0 &&
         (endpoint->host.empty() || std::ranges::all_of(ip_address_bytes(endpoint->host), is_zero));
}

void add_endpoints(api::core::v1::PodSpec& pod, const ManagerOptions& manager) {
  const ObserveOptions& observe = manager.observe;
  if (parse_bind_address(observe.health_address)) {
    expose_port(pod, "health", observe.health_address);
    api::core::v1::Container& container = pod.containers.front();
    container.liveness_probe = {{.http_get = {{.path = "/healthz", .port = "health"}},
                                 .initial_delay_seconds = 10,
                                 .timeout_seconds = 5,
                                 .period_seconds = 20}};
    container.readiness_probe = {{.http_get = {{.path = "/readyz", .port = "health"}},
                                  .timeout_seconds = 5,
                                  .period_seconds = 5}};
  }
  const std::optional<Endpoint> metrics = parse_bind_address(observe.metrics_address);
  if (observe.debug_endpoint && !metrics) {
    throw InvalidArgument("the Pod would not start: --debug-endpoint needs --metrics-bind-address");
  }
  // On loopback they are for a sidecar, or for `kubectl port-forward`.
  if (is_open_to_cluster(metrics)) expose_port(pod, "metrics", observe.metrics_address);
  if (metrics && observe.metrics_secure && !observe.metrics_certificate_folder.empty()) {
    mount_secret(pod, "metrics-certificate", manager.name + "-metrics-tls",
                 observe.metrics_certificate_folder);
  }
}

/// The operator ends by itself before the kubelet kills it, and says what was stuck.
std::int64_t seconds_to_stop(const ManagerOptions& manager) {
  Duration total = time_to_stop(manager) + std::chrono::seconds(5);
  if (uses_leases(manager)) total += manager.election.renew_deadline / 2;
  return std::chrono::ceil<std::chrono::seconds>(total).count();
}

api::apps::v1::DeploymentStrategy rollout_of(const ManagerOptions& manager) {
  // Without an election, the old Pod and the new would both work.
  if (!uses_leases(manager)) return {.type = "Recreate"};
  return {.type = "RollingUpdate", .rolling_update = {{.max_unavailable = 0, .max_surge = 1}}};
}

/// Both are wishes, so a cluster of one node runs every replica. One replica gets them too: scaling
/// up then replaces no Pod.
void spread_replicas(api::core::v1::PodSpec& pod, const Installation& installation) {
  const LabelSelector replicas{.match_labels = installation.labels()};
  pod.topology_spread_constraints.push_back({.max_skew = 1,
                                             .topology_key = "kubernetes.io/hostname",
                                             .when_unsatisfiable = "ScheduleAnyway",
                                             .label_selector = replicas,
                                             .match_label_keys = {"pod-template-hash"}});
  // With a second constraint, the scheduler would ignore both on nodes that are in no zone.
  const api::core::v1::WeightedPodAffinityTerm other_zone{
      .weight = 100,
      .pod_affinity_term = {.label_selector = replicas,
                            .topology_key = "topology.kubernetes.io/zone"}};
  auto& apart = pod.affinity.emplace().pod_anti_affinity.emplace();
  apart.preferred_during_scheduling_ignored_during_execution.push_back(other_zone);
}

}  // namespace

std::optional<api::policy::v1::PodDisruptionBudget> disruption_budget(
    const Installation& installation) {
  if (installation.options.replicas < 2) return std::nullopt;
  api::policy::v1::PodDisruptionBudget budget{.metadata = installation.metadata()};
  budget.spec.selector = LabelSelector{.match_labels = installation.labels()};
  budget.spec.max_unavailable = 1;
  // Or an operator that cannot start would hold up every drain.
  budget.spec.unhealthy_pod_eviction_policy = "AlwaysAllow";
  return budget;
}

std::string metrics_service_name(const std::string& operator_name) {
  std::string name = operator_name + "-metrics";
  if (!dns_1035_label_problem(name)) return name;
  // An operator's name may begin with a digit, and be as long as a Service's.
  name = ("metrics-" + operator_name).substr(0, 63);
  return name.substr(0, name.find_last_not_of('-') + 1);
}

std::optional<api::core::v1::Service> metrics_service(const Installation& installation) {
  const auto endpoint = parse_bind_address(installation.manager.observe.metrics_address);
  if (!endpoint || !is_open_to_cluster(endpoint)) return std::nullopt;
  api::core::v1::Service service{
      .metadata = installation.metadata(),
      .spec = {.ports = {{.name = "metrics", .port = endpoint->port, .target_port = "metrics"}},
               .selector = installation.labels()}};
  service.metadata.name = metrics_service_name(installation.manager.name);
  return service;
}

void expose_port(api::core::v1::PodSpec& pod, const std::string& name, const std::string& address) {
  const std::optional<Endpoint> endpoint = parse_bind_address(address);
  if (!endpoint || !is_open_to_cluster(endpoint)) {
    throw InvalidArgument("the " + name + " address " + quote(address) +
                          " cannot be reached from outside the Pod. Give a fixed port and no "
                          "host, as in :8081.");
  }
  auto& ports = pod.containers.front().ports;
  for (const auto& other : ports) {
    if (std::cmp_not_equal(other.container_port, endpoint->port)) continue;
    throw InvalidArgument("the " + other.name + " and " + name + " addresses share the port " +
                          std::to_string(endpoint->port));
  }
  ports.push_back({.name = name, .container_port = endpoint->port, .protocol = "TCP"});
}

void mount_secret(api::core::v1::PodSpec& pod, const std::string& volume, const std::string& secret,
                  const std::string& folder) {
  if (!folder.starts_with('/') || folder.find_first_not_of('/') == std::string::npos) {
    throw InvalidArgument("cannot mount the Secret " + quote(secret) + " at " + quote(folder) +
                          ". Give an absolute path in the container, below the root.");
  }
  auto& mounts = pod.containers.front().volume_mounts;
  for (const auto& other : mounts) {
    if (other.mount_path != folder) continue;
    throw InvalidArgument("the volumes " + other.name + " and " + volume + " share the folder " +
                          quote(folder));
  }
  pod.volumes.push_back({.name = volume, .secret = {{.secret_name = secret}}});
  mounts.push_back({.name = volume, .read_only = true, .mount_path = folder});
}

api::apps::v1::Deployment operator_deployment(const Installation& installation) {
  const auto& [manager, options] = installation;
  api::core::v1::Container container{
      .name = "operator",
      .image = options.image,
      .resources = {.limits = {{"memory", options.memory}},
                    .requests = {{"cpu", options.cpu}, {"memory", options.memory}}},
      .security_context = {{.capabilities = {{.drop = {"ALL"}}},
                            .read_only_root_filesystem = true,
                            .allow_privilege_escalation = false}},
      .termination_message_policy = "FallbackToLogsOnError"};
  std::ranges::transform(options.args, std::back_inserter(container.args), literal_argument);

  api::core::v1::PodSpec pod{
      .containers = {std::move(container)},
      .termination_grace_period_seconds = seconds_to_stop(manager),
      .service_account_name = manager.name,
      .security_context = {
          {.run_as_non_root = true, .seccomp_profile = {{.type = "RuntimeDefault"}}}}};
  add_endpoints(pod, manager);
  spread_replicas(pod, installation);
  return {
      .metadata = installation.metadata(),
      .spec = {.replicas = options.replicas,
               .selector = {{.match_labels = installation.labels()}},
               .template_ = {.metadata = {.labels = installation.labels()}, .spec = std::move(pod)},
               .strategy = rollout_of(manager)}};
}

}  // namespace kubeloop::detail
