// The types of kubeloop::api::storage::v1, which the build generates.
#pragma once

#include <kubeloop/generated/storage.v1.hpp>  // IWYU pragma: export
