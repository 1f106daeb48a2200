// The types of kubeloop::api::apiextensions::v1, which the build generates.
#pragma once

#include <kubeloop/generated/apiextensions.v1.hpp>  // IWYU pragma: export
