// The types of kubeloop::api::certificates::v1, which the build generates.
#pragma once

#include <kubeloop/generated/certificates.v1.hpp>  // IWYU pragma: export
