// The types of kubeloop::api::policy::v1, which the build generates.
#pragma once

#include <kubeloop/generated/policy.v1.hpp>  // IWYU pragma: export
