// The types of kubeloop::api::autoscaling::v1, which the build generates.
#pragma once

#include <kubeloop/generated/autoscaling.v1.hpp>  // IWYU pragma: export
