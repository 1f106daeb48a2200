// The types of kubeloop::api::discovery::v1, which the build generates.
#pragma once

#include <kubeloop/generated/discovery.v1.hpp>  // IWYU pragma: export
