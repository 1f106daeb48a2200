// The types of kubeloop::api::admissionregistration::v1, which the build generates.
#pragma once

#include <kubeloop/generated/admissionregistration.v1.hpp>  // IWYU pragma: export
