// The types of kubeloop::api::apps::v1, which the build generates.
#pragma once

#include <kubeloop/generated/apps.v1.hpp>  // IWYU pragma: export
