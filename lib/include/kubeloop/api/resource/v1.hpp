// The types of kubeloop::api::resource::v1, which the build generates.
#pragma once

#include <kubeloop/generated/resource.v1.hpp>  // IWYU pragma: export
