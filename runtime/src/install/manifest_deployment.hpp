#pragma once

#include <kubeloop/api/apps/v1.hpp>
#include <kubeloop/api/policy/v1.hpp>
#include <optional>

#include "install/installation.hpp"

namespace kubeloop::detail {

/// Its Pod has one container, and meets the restricted Pod Security profile. Throws
/// InvalidArgument.
api::apps::v1::Deployment operator_deployment(const Installation& installation);

/// Has drains take one replica at a time. None for a single replica, which it could not protect.
std::optional<api::policy::v1::PodDisruptionBudget> disruption_budget(
    const Installation& installation);

std::string metrics_service_name(const std::string& operator_name);

/// None if metrics are off, or cannot be reached from outside the Pod.
std::optional<api::core::v1::Service> metrics_service(const Installation& installation);

/// Declares the port of a bind address under `name`, which also says in a message what listens
/// there. Throws InvalidArgument if it cannot be reached from outside the Pod, or is taken.
void expose_port(api::core::v1::PodSpec& pod, const std::string& name, const std::string& address);

/// Shows a Secret's keys as the files of `folder`. Throws InvalidArgument.
void mount_secret(api::core::v1::PodSpec& pod, const std::string& volume, const std::string& secret,
                  const std::string& folder);

}  // namespace kubeloop::detail
