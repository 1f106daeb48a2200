// The types of kubeloop::api::batch::v1, which the build generates.
#pragma once

#include <kubeloop/generated/batch.v1.hpp>  // IWYU pragma: export
