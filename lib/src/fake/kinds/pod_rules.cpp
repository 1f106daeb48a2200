#include <fmt/core.h>

#include <algorithm>
#include <kubeloop/object/quantity.hpp>
#include <set>

#include "fake/kinds/rules.hpp"
#include "object/names.hpp"

namespace kubeloop::fake::detail {
namespace {

using kubeloop::detail::dns_label_problem;
using NameSet = std::set<std::string_view>;

std::optional<std::string> port_name_problem(std::string_view name) {
  if (name.size() > 15) return "must be no more than 15 characters";
  if (name.find("--") != std::string_view::npos) return "must not contain consecutive hyphens";
  if (std::ranges::none_of(name, [](char letter) { return letter >= 'a' && letter <= 'z'; })) {
    return "must contain at least one letter (a-z)";
  }
  return dns_label_problem(name);
}

std::optional<std::string> variable_name_problem(std::string_view name) {
  const auto allowed = [](char letter) { return letter >= ' ' && letter <= '~' && letter != '='; };
  if (std::ranges::all_of(name, allowed)) return std::nullopt;
  return "a valid environment variable name must consist only of printable ASCII characters other "
         "than '='";
}

// A server looks at the sources in a fixed order, and objects to all but the first.
void validate_single_source(const Check& volume) {
  const JsonObject& members = lookup::members(volume.json());
  std::string_view first;
  for (const char* source : {"emptyDir", "hostPath", "secret", "persistentVolumeClaim"}) {
    if (first.empty() && members.contains(source)) first = source;
  }
  for (const auto& entry : members) {
    if (entry.key() == "name") continue;
    if (first.empty()) first = entry.key();
    if (entry.key() != first)
      volume[entry.key()].forbidden("may not specify more than 1 volume type");
  }
}

NameSet validate_volumes(const Check& volumes) {
  NameSet names;
  for (const Check& volume : volumes.items()) {
    volume["name"].required_name(dns_label_problem);
    if (!names.insert(volume["name"].text()).second) volume["name"].duplicate();
    validate_single_source(volume);
    for (const auto& [source, key] : {std::pair("secret", "secretName"),
                                      {"configMap", "name"},
                                      {"persistentVolumeClaim", "claimName"},
                                      {"hostPath", "path"}}) {
      if (lookup::has(volume.json(), source)) volume[source][key].required();
    }
  }
  return names;
}

void validate_container_ports(const Check& ports) {
  NameSet names;
  for (const Check& port : ports.items()) {
    const Check name = port["name"];
    name.follows(port_name_problem);
    if (name && !names.insert(name.text()).second) name.duplicate();
    if (port["containerPort"].integer() == 0) {
      port["containerPort"].missing();
    } else {
      port["containerPort"].port_number();
    }
    port["hostPort"].port_number();
    port["protocol"].one_of({"SCTP", "TCP", "UDP"});
  }
}

void validate_environment(const Check& variables) {
  for (const Check& variable : variables.items()) {
    variable["name"].required_name(variable_name_problem);
    const Check source = variable["valueFrom"];
    if (!source) continue;
    const std::size_t sources = lookup::members(source.json()).size();
    if (sources == 0) {
      source.add(Cause::invalid(source.path(), "",
                                "must specify one of: `fieldRef`, `resourceFieldRef`, "
                                "`configMapKeyRef` or `secretKeyRef`"));
    } else if (variable["value"]) {
      source.add(
          Cause::invalid(source.path(), "", "may not be specified when `value` is not empty"));
    } else if (sources > 1) {
      source.add(Cause::invalid(source.path(), "",
                                "may not have more than one field specified at a time"));
    }
  }
}

void validate_mounts(const Check& mounts, const NameSet& volumes) {
  NameSet paths;
  for (const Check& mount : mounts.items()) {
    const Check name = mount["name"];
    name.required();
    if (!volumes.contains(name.text())) name.add(Cause::not_found(name.path(), name.json()));
    const Check path = mount["mountPath"];
    path.required();
    if (!paths.insert(path.text()).second) path.invalid("must be unique");
  }
}

void validate_resources(const Check& resources) {
  const Check limits = resources["limits"];
  const Check requests = resources["requests"];
  for (const auto& limit : lookup::members(limits.json())) limits.entry(limit.key()).not_negative();
  for (const auto& request : lookup::members(requests.json())) {
    requests.entry(request.key()).not_negative();
    const std::string_view limit = lookup::text(limits.json(), request.key());
    if (limit.empty() || Quantity::parse(lookup::text(request.value())) <= Quantity::parse(limit)) {
      continue;
    }
    requests.add(Cause::invalid(requests.path(), request.value(),
                                fmt::format("must be less than or equal to {} limit of {}",
                                            std::string_view(request.key()), limit)));
  }
}

void validate_probe(const Check& probe, bool may_need_several_successes) {
  if (!probe) return;
  std::size_t handlers = 0;
  for (const char* name : {"exec", "httpGet", "tcpSocket", "grpc"}) {
    const Check handler = probe[name];
    if (!handler) continue;
    if (++handlers > 1) handler.forbidden("may not specify more than 1 handler type");
    handler["port"].port_number();
  }
  if (handlers == 0) probe.missing("must specify a handler type");
  for (const char* name : {"initialDelaySeconds", "timeoutSeconds", "periodSeconds",
                           "successThreshold", "failureThreshold"}) {
    probe[name].not_negative();
  }
  const Check successes = probe["successThreshold"];
  if (!may_need_several_successes && successes.integer() != 1) successes.invalid("must be 1");
}

void validate_containers(const Check& containers, const NameSet& volumes, NameSet& names) {
  for (const Check& container : containers.items()) {
    const Check name = container["name"];
    name.required_name(dns_label_problem);
    container["image"].required();
    validate_container_ports(container["ports"]);
    validate_environment(container["env"]);
    validate_mounts(container["volumeMounts"], volumes);
    container["imagePullPolicy"].one_of({"Always", "IfNotPresent", "Never"});
    container["terminationMessagePolicy"].one_of({"File", "FallbackToLogsOnError"});
    validate_resources(container["resources"]);
    if (!names.insert(name.text()).second) name.duplicate();
    validate_probe(container["livenessProbe"], false);
    validate_probe(container["readinessProbe"], true);
    validate_probe(container["startupProbe"], false);
  }
}

void validate_pod_spec(const Check& spec, const NameSet& volumes) {
  NameSet names;
  spec["containers"].required();
  if (spec["containers"] && spec["containers"].items().empty()) spec["containers"].missing();
  validate_containers(spec["containers"], volumes, names);
  validate_containers(spec["initContainers"], volumes, names);
  spec["restartPolicy"].one_of({"Always", "OnFailure", "Never"});
  spec["dnsPolicy"].one_of({"ClusterFirstWithHostNet", "ClusterFirst", "Default", "None"});
  spec["nodeSelector"].labels();
  spec["serviceAccountName"].follows(kubeloop::detail::dns_subdomain_problem);
  spec["hostname"].follows(dns_label_problem);
  spec["subdomain"].follows(dns_label_problem);
}

// The spec without what an update may change.
Json fixed_part_of_pod(Json spec) {
  for (const char* list : {"containers", "initContainers"}) {
    Json* containers = lookup::find(spec, list);
    if (containers == nullptr) continue;
    for (Json& container : containers->as_array()) lookup::make(container).erase("image");
  }
  for (const char* key : {"activeDeadlineSeconds", "tolerations", "schedulingGates"}) {
    lookup::make(spec).erase(key);
  }
  return spec;
}

void validate_pod_update(const Check& spec, const Json& before) {
  const JsonArray& tolerations = lookup::items(spec.json(), "tolerations");
  const auto is_kept = [&](const Json& old) {
    return std::ranges::any_of(tolerations, [&](Json toleration) {
      lookup::copy_member(old, lookup::make(toleration), "tolerationSeconds");
      return toleration == old;
    });
  };
  if (!std::ranges::all_of(lookup::items(before, "tolerations"), is_kept)) {
    spec["tolerations"].forbidden(
        "existing toleration can not be modified except its tolerationSeconds");
  }
  if (spec["containers"].items().size() != lookup::items(before, "containers").size()) {
    return spec["containers"].forbidden("pod updates may not add or remove containers");
  }
  Json fixed = fixed_part_of_pod(spec.json());
  // Until its gates are gone, a Pod may be steered to other nodes.
  if (lookup::has(before, "schedulingGates")) {
    lookup::copy_member(before, lookup::make(fixed), "nodeSelector");
    lookup::copy_member(before, lookup::make(fixed), "affinity");
  }
  if (fixed == fixed_part_of_pod(before)) return;
  spec.forbidden(
      "pod updates may not change fields other than `spec.containers[*].image`,"
      "`spec.initContainers[*].image`,`spec.activeDeadlineSeconds`,`spec.tolerations` (only "
      "additions to existing tolerations),`spec.terminationGracePeriodSeconds` (allow it to be set "
      "to 1 if it was previously negative)");
}

std::string_view quality_of_service(const Json& spec) {
  bool any = false;
  bool all = true;
  for (const char* list : {"containers", "initContainers"}) {
    for (const Json& container : lookup::items(spec, list)) {
      for (const char* resource : {"cpu", "memory"}) {
        const auto amount = [&](const char* part) {
          const std::string_view text = lookup::text(container, "resources", part, resource);
          return Quantity::parse(text.empty() ? "0" : text);
        };
        const Quantity limit = amount("limits");
        const Quantity request = amount("requests");
        any = any || !limit.is_zero() || !request.is_zero();
        all = all && !limit.is_zero() && limit == request;
      }
    }
  }
  if (!any) return "BestEffort";
  return all ? "Guaranteed" : "Burstable";
}

// As the admission plugin that every cluster runs.
void tolerate_brief_node_trouble(Json& spec) {
  JsonArray tolerations = lookup::items(spec, "tolerations");
  for (const char* key : {"node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"}) {
    const auto covers = [key](const Json& toleration) {
      return (!lookup::has(toleration, "key") || lookup::text(toleration, "key") == key) &&
             (!lookup::has(toleration, "effect") ||
              lookup::text(toleration, "effect") == "NoExecute");
    };
    if (std::ranges::any_of(tolerations, covers)) continue;
    tolerations.emplace_back(JsonObject{
        {"key", key}, {"operator", "Exists"}, {"effect", "NoExecute"}, {"tolerationSeconds", 300}});
  }
  lookup::make(spec)["tolerations"] = std::move(tolerations);
}

}  // namespace

void prepare_pod(const PendingWrite& write) {
  Json& spec = lookup::make(write.object)["spec"];
  tolerate_brief_node_trouble(spec);
  if (write.live != nullptr) {
    for (const char* key : {"priority", "preemptionPolicy"}) {
      if (lookup::has(spec, key)) continue;
      lookup::copy_member(lookup::at(*write.live, "spec"), lookup::make(spec), key);
    }
    return;
  }
  lookup::make(spec).emplace("priority", 0);
  lookup::make(spec).emplace("preemptionPolicy", "PreemptLowerPriority");
  JsonObject status{{"phase", "Pending"}, {"qosClass", quality_of_service(spec)}};
  lookup::make(write.object)["status"] = std::move(status);
}

void validate_pod(const Check& pod, const Json& live) {
  const Check spec = pod["spec"];
  validate_pod_spec(spec, validate_volumes(spec["volumes"]));
  if (!live.is_null()) validate_pod_update(spec, lookup::at(live, "spec"));
}

void validate_pod_template(const Check& pod_template) {
  pod_template["metadata"]["labels"].named(pod_template.path() + ".labels").labels();
  const Check spec = pod_template["spec"];
  validate_pod_spec(spec, validate_volumes(spec["volumes"]));
}

}  // namespace kubeloop::fake::detail
