// ObjectMeta, Condition, Status and the other types of meta/v1, which the build generates.
#pragma once

#include <kubeloop/generated/meta.v1.hpp>  // IWYU pragma: export
