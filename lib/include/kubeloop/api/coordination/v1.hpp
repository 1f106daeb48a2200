// The types of kubeloop::api::coordination::v1, which the build generates.
#pragma once

#include <kubeloop/generated/coordination.v1.hpp>  // IWYU pragma: export
