// The types of kubeloop::api::admission::v1, which the build generates.
#pragma once

#include <kubeloop/generated/admission.v1.hpp>  // IWYU pragma: export
