#pragma once

#include <set>

#include "install/installation.hpp"

namespace kubeloop::detail {

/// A ClusterRole for what is needed everywhere, a Role in each namespace for the rest, and their
/// bindings to the operator's account. They grant exactly `permissions`. Throws InvalidArgument.
/// Each namespace of `held` also gets the ClusterRole and RoleBinding of a RightsHold.
std::vector<DynamicObject> roles_for(const Installation& installation,
                                     const std::vector<Permission>& permissions,
                                     const std::set<std::string>& held);

/// Those of them that grant rights in the namespace `place`, or everywhere if that is empty.
std::vector<DynamicObject> roles_in(const std::string& place, const Installation& installation,
                                    const std::vector<Permission>& permissions,
                                    const std::set<std::string>& held);

}  // namespace kubeloop::detail
