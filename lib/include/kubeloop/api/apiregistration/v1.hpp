// The types of kubeloop::api::apiregistration::v1, which the build generates.
#pragma once

#include <kubeloop/generated/apiregistration.v1.hpp>  // IWYU pragma: export
