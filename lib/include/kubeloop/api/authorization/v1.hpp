// The types of kubeloop::api::authorization::v1, which the build generates.
#pragma once

#include <kubeloop/generated/authorization.v1.hpp>  // IWYU pragma: export
