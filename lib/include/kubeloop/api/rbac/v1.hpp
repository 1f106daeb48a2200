// The types of kubeloop::api::rbac::v1, which the build generates.
#pragma once

#include <kubeloop/generated/rbac.v1.hpp>  // IWYU pragma: export
