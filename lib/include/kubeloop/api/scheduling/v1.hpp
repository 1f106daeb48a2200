// The types of kubeloop::api::scheduling::v1, which the build generates.
#pragma once

#include <kubeloop/generated/scheduling.v1.hpp>  // IWYU pragma: export
