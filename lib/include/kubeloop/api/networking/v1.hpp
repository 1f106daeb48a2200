// The types of kubeloop::api::networking::v1, which the build generates.
#pragma once

#include <kubeloop/generated/networking.v1.hpp>  // IWYU pragma: export
