// The types of kubeloop::api::authentication::v1, which the build generates.
#pragma once

#include <kubeloop/generated/authentication.v1.hpp>  // IWYU pragma: export
