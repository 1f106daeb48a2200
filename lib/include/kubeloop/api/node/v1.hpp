// The types of kubeloop::api::node::v1, which the build generates.
#pragma once

#include <kubeloop/generated/node.v1.hpp>  // IWYU pragma: export
