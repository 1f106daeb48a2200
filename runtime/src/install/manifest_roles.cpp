#include "install/manifest_roles.hpp"

#include <algorithm>
#include <kubeloop/api/rbac/v1.hpp>
#include <kubeloop/object/codec.hpp>
#include <map>
#include <optional>
#include <set>
#include <tuple>

#include "base/quote.hpp"
#include "manager/rights_hold.hpp"
#include "object/names.hpp"

namespace kubeloop::detail {
namespace {

namespace rbac = api::rbac::v1;

/// The smallest thing that RBAC can allow.
struct Grant {
  /// Empty means everywhere.
  std::string namespace_{};
  std::string group{};
  std::string resource{};
  std::string verb{};
  /// None means every object.
  std::optional<std::string> name{};

  auto operator<=>(const Grant&) const = default;

  [[nodiscard]] bool covers(const Grant& other) const {
    const auto takes_in = [](const std::string& wide, const std::string& narrow) {
      return wide == "*" || wide == narrow;
    };
    return (namespace_.empty() || namespace_ == other.namespace_) && takes_in(group, other.group) &&
           takes_in(resource, other.resource) && takes_in(verb, other.verb) &&
           (!name || name == other.name);
  }
};

std::vector<std::string> places_of(const Permission& permission, const std::string& own) {
  if (permission.resource.empty() || permission.verbs.empty()) {
    throw InvalidArgument("a Permission needs a resource and at least one verb");
  }
  std::vector<std::string> places = permission.namespaces;
  for (const std::string& place : places) {
    if (const auto problem = dns_label_problem(place)) {
      throw InvalidArgument("cannot permit " + quote(permission.resource) + " in the namespace " +
                            quote(place) + ": its name " + *problem);
    }
  }
  if (permission.own_namespace) places.push_back(own);
  if (places.empty()) places.emplace_back();
  return places;
}

std::set<Grant> grants_of(const std::vector<Permission>& permissions, const std::string& own) {
  std::set<Grant> grants;
  for (const Permission& permission : permissions) {
    std::vector<std::optional<std::string>> names(permission.names.begin(), permission.names.end());
    if (names.empty()) names.emplace_back();
    for (const std::string& place : places_of(permission, own)) {
      for (const std::string& verb : permission.verbs) {
        for (const auto& name : names) {
          grants.insert({place, permission.group, permission.resource, verb, name});
        }
      }
    }
  }
  return grants;
}

/// Joins grants that differ in the name alone, then in the verb, then in the resource. So a rule,
/// which allows every combination of its lists, allows nothing more than they did.
std::vector<rbac::PolicyRule> rules_of(const std::vector<Grant>& grants) {
  using List = std::vector<std::string>;
  std::map<std::tuple<std::string, std::string, std::string>, List> names;
  for (const Grant& grant : grants) {
    List& named = names[{grant.group, grant.resource, grant.verb}];
    if (grant.name) named.push_back(*grant.name);
  }
  std::map<std::tuple<std::string, std::string, List>, List> verbs;
  for (const auto& [key, named] : names) {
    const auto& [group, resource, verb] = key;
    verbs[{group, resource, named}].push_back(verb);
  }
  std::vector<rbac::PolicyRule> rules;
  for (const auto& [key, allowed] : verbs) {
    const auto& [group, resource, named] = key;
    const rbac::PolicyRule rule{
        .verbs = allowed, .api_groups = {group}, .resources = {resource}, .resource_names = named};
    const auto alike = std::ranges::find_if(rules, [&rule](const rbac::PolicyRule& other) {
      return other.api_groups == rule.api_groups && other.verbs == rule.verbs &&
             other.resource_names == rule.resource_names;
    });
    if (alike == rules.end()) {
      rules.push_back(rule);
    } else {
      alike->resources.push_back(resource);
    }
  }
  return rules;
}

template <class Role, class Binding>
void add_bound_role(std::vector<DynamicObject>& objects, const Installation& installation,
                    const ObjectKey& role, const ObjectKey& binding,
                    const std::vector<Grant>& grants) {
  const ObjectMeta account = installation.metadata();
  const auto metadata = [&account](const ObjectKey& key) {
    return ObjectMeta{.name = key.name, .namespace_ = key.namespace_, .labels = account.labels};
  };
  objects.push_back(to_dynamic(Role{.metadata = metadata(role), .rules = rules_of(grants)}));
  objects.push_back(to_dynamic(Binding{.metadata = metadata(binding),
                                       .subjects = {{.kind = "ServiceAccount",
                                                     .name = account.name,
                                                     .namespace_ = account.namespace_}},
                                       .role_ref = {.api_group = "rbac.authorization.k8s.io",
                                                    .kind = objects.back().kind,
                                                    .name = role.name}}));
}

/// A Role would not do: whichever of the two the operator let go first would take its right to let
/// go of the other.
void add_held_role(std::vector<DynamicObject>& objects, const Installation& installation,
                   const std::string& place, std::vector<Grant> grants) {
  const std::string name = held_binding_name(key_of(installation.metadata()));
  for (const char* verb : {"get", "patch"}) {
    grants.push_back({place, "rbac.authorization.k8s.io", "rolebindings", verb, name});
  }
  add_bound_role<rbac::ClusterRole, rbac::RoleBinding>(
      objects, installation, {.name = name + ':' + place}, {place, name}, grants);
}

/// Those for exactly that place that no other grant covers.
std::vector<Grant> grants_needed_in(const std::string& place, const std::set<Grant>& all) {
  std::vector<Grant> needed;
  for (const Grant& grant : all) {
    const auto is_wider = [&grant](const Grant& other) {
      return &other != &grant && other.covers(grant);
    };
    if (grant.namespace_ == place && std::ranges::none_of(all, is_wider)) needed.push_back(grant);
  }
  return needed;
}

void add_own_role(std::vector<DynamicObject>& objects, const Installation& installation,
                  const std::string& place, const std::vector<Grant>& grants) {
  if (grants.empty()) return;
  // With the namespace in the name, two installations never take each other's bindings.
  const ObjectKey key{place, installation.manager.name + ':' + installation.options.namespace_};
  if (place.empty()) {
    add_bound_role<rbac::ClusterRole, rbac::ClusterRoleBinding>(objects, installation, key, key,
                                                                grants);
  } else {
    add_bound_role<rbac::Role, rbac::RoleBinding>(objects, installation, key, key, grants);
  }
}

}  // namespace

std::vector<DynamicObject> roles_for(const Installation& installation,
                                     const std::vector<Permission>& permissions,
                                     const std::set<std::string>& held) {
  const std::set<Grant> all = grants_of(permissions, installation.options.namespace_);
  std::set<std::string> places;
  for (const Grant& grant : all) places.insert(grant.namespace_);
  std::vector<DynamicObject> objects;
  for (const std::string& place : places) {
    add_own_role(objects, installation, place, grants_needed_in(place, all));
  }
  for (const std::string& place : held) {
    add_held_role(objects, installation, place, grants_needed_in(place, all));
  }
  return objects;
}

std::vector<DynamicObject> roles_in(const std::string& place, const Installation& installation,
                                    const std::vector<Permission>& permissions,
                                    const std::set<std::string>& held) {
  const std::vector<Grant> grants =
      grants_needed_in(place, grants_of(permissions, installation.options.namespace_));
  std::vector<DynamicObject> objects;
  add_own_role(objects, installation, place, grants);
  if (held.contains(place)) add_held_role(objects, installation, place, grants);
  return objects;
}

}  // namespace kubeloop::detail
