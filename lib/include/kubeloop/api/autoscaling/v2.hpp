// The types of kubeloop::api::autoscaling::v2, which the build generates.
#pragma once

#include <kubeloop/generated/autoscaling.v2.hpp>  // IWYU pragma: export
