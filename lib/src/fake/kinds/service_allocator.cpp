#include "fake/kinds/service_allocator.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>

#include <optional>

#include "object/lookup.hpp"

namespace kubeloop::fake::detail {
namespace {

constexpr std::uint32_t service_network = (10U << 24U) | (96U << 16U);
constexpr std::uint32_t service_network_size = 1U << 20U;
// As on a real server, the lowest addresses and ports are left to those who ask for them.
constexpr std::uint32_t first_dynamic_address = service_network + 257;
constexpr std::int64_t first_node_port = 30000;
constexpr std::int64_t first_dynamic_node_port = 30086;
constexpr std::int64_t last_node_port = 32767;

std::optional<std::uint32_t> cluster_address_of(const Json& service) {
  in_addr address{};
  const std::string text(lookup::text(service, "spec", "clusterIP"));
  if (inet_pton(AF_INET, text.c_str(), &address) != 1) return std::nullopt;
  return ntohl(address.s_addr);
}

std::set<std::int64_t> node_ports_of(const Json& service) {
  std::set<std::int64_t> ports{lookup::integer(service, "spec", "healthCheckNodePort")};
  for (const Json& port : lookup::items(service, "spec", "ports")) {
    ports.insert(lookup::integer(port, "nodePort"));
  }
  ports.erase(0);
  return ports;
}

void assign_cluster_address(const std::set<std::uint32_t>& taken, const Json& live, Json& service,
                            Causes& causes) {
  if (!lookup::has(service, "spec", "clusterIP")) {
    std::uint32_t free = first_dynamic_address;
    while (taken.contains(free)) ++free;
    const std::string text = fmt::format("{}.{}.{}.{}", free >> 24U, (free >> 16U) & 255U,
                                         (free >> 8U) & 255U, free & 255U);
    lookup::make(service, "spec")["clusterIP"] = text;
    lookup::make(service, "spec")["clusterIPs"] = JsonArray(1, Json(text));
    return;
  }
  const std::optional<std::uint32_t> wanted = cluster_address_of(service);
  // Validation refuses what is malformed, and a change of address.
  if (!wanted || cluster_address_of(live)) return;
  const std::string_view text = lookup::text(service, "spec", "clusterIP");
  const auto refuse = [&](std::string_view why) {
    causes.push_back(Cause::invalid("spec.clusterIPs", JsonArray(1, Json(text)),
                                    fmt::format("failed to allocate IP {}: {}", text, why)));
  };
  if (*wanted <= service_network || *wanted >= service_network + service_network_size - 1) {
    refuse(fmt::format(
        "the provided IP ({}) is not in the valid range. The range of valid IPs is 10.96.0.0/12",
        text));
  } else if (taken.contains(*wanted)) {
    refuse("provided IP is already allocated");
  }
}

class NodePortPicker {
 public:
  NodePortPicker(const std::set<std::int64_t>& taken, const Json& live, const Json& service,
                 Causes& causes)
      : taken_(taken),
        held_(node_ports_of(live)),
        wanted_(node_ports_of(service)),
        causes_(causes) {}

  void settle(Json& holder, const char* key, const std::string& path, bool allocate) {
    const std::int64_t port = lookup::integer(holder, key);
    if (port == 0) {
      if (allocate) lookup::make(holder)[key] = pick();
    } else if (port < first_node_port || port > last_node_port) {
      causes_.push_back(Cause::invalid(
          path, port,
          "provided port is not in the valid range. The range of valid ports is 30000-32767"));
    } else if (taken_.contains(port) && !held_.contains(port)) {
      causes_.push_back(Cause::invalid(path, port, "provided port is already allocated"));
    }
  }

 private:
  std::int64_t pick() {
    constexpr std::int64_t count = last_node_port - first_node_port + 1;
    for (std::int64_t step = 0; step < count; ++step) {
      const std::int64_t port =
          first_node_port + ((first_dynamic_node_port - first_node_port + step) % count);
      if (!taken_.contains(port) && wanted_.insert(port).second) return port;
    }
    throw Rejection(500, "InternalError",
                    "Internal error occurred: failed to allocate a nodePort: range is full");
  }

  const std::set<std::int64_t>& taken_;
  std::set<std::int64_t> held_;
  std::set<std::int64_t> wanted_;
  Causes& causes_;
};

}  // namespace

void ServiceAllocator::track(const Json* before, const Json* after) {
  if (before != nullptr) {
    if (const auto address = cluster_address_of(*before)) addresses_.erase(*address);
    for (const std::int64_t port : node_ports_of(*before)) ports_.erase(port);
  }
  if (after != nullptr) {
    if (const auto address = cluster_address_of(*after)) addresses_.insert(*address);
    ports_.merge(node_ports_of(*after));
  }
}

Causes ServiceAllocator::assign(const Json* live, Json& service) const {
  const Json nothing;
  const Json& before = live != nullptr ? *live : nothing;
  const std::string type(lookup::text(service, "spec", "type"));
  Causes causes;
  if (type != "ExternalName") assign_cluster_address(addresses_, before, service, causes);
  if (type != "NodePort" && type != "LoadBalancer") return causes;

  NodePortPicker picker(ports_, before, service, causes);
  const bool allocate =
      type == "NodePort" || lookup::flag(service, "spec", "allocateLoadBalancerNodePorts");
  if (Json* ports = lookup::find(service, "spec", "ports")) {
    std::size_t index = 0;
    for (Json& port : ports->as_array()) {
      picker.settle(port, "nodePort", fmt::format("spec.ports[{}].nodePort", index++), allocate);
    }
  }
  if (type == "LoadBalancer" && lookup::text(service, "spec", "externalTrafficPolicy") == "Local") {
    picker.settle(service.at("spec"), "healthCheckNodePort", "spec.healthCheckNodePort", true);
  }
  return causes;
}

}  // namespace kubeloop::fake::detail
