// The steps of `manifests_for`, which a chart takes for each choice of its values.
#pragma once

#include <set>

#include "install/installation.hpp"

namespace kubeloop::detail {

/// Throws InvalidArgument for options that could not work.
Installation checked_installation(const Manager& manager, InstallOptions options);

/// Those that get the roles of a RightsHold.
std::set<std::string> namespaces_to_hold(const Manager& manager, const Installation& installation);

DynamicObject operator_account(const Installation& installation);

/// The Deployment, and all that serves, calls or protects its Pods. Throws InvalidArgument.
std::vector<DynamicObject> workload_objects(const Manager& manager,
                                            const Installation& installation);

}  // namespace kubeloop::detail
