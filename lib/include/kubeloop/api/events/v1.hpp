// The types of kubeloop::api::events::v1, which the build generates.
#pragma once

#include <kubeloop/generated/events.v1.hpp>  // IWYU pragma: export
