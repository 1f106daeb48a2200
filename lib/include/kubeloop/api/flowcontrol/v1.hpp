// The types of kubeloop::api::flowcontrol::v1, which the build generates.
#pragma once

#include <kubeloop/generated/flowcontrol.v1.hpp>  // IWYU pragma: export
