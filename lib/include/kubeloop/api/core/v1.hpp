// The types of kubeloop::api::core::v1, which the build generates.
#pragma once

#include <kubeloop/generated/core.v1.hpp>  // IWYU pragma: export
