// All that an operator needs, but for the headers of the built-in kinds that it uses.
#pragma once

// IWYU pragma: begin_exports
#include <kubeloop/controller/checksum.hpp>
#include <kubeloop/controller/predicates.hpp>
#include <kubeloop/controller/random_token.hpp>
#include <kubeloop/controller/readiness.hpp>
#include <kubeloop/controller/reconciler.hpp>
#include <kubeloop/loop/blocking.hpp>
#include <kubeloop/loop/task_group.hpp>
#include <kubeloop/loop/timeout.hpp>
#include <kubeloop/manager/run_operator.hpp>
#include <kubeloop/object/codec.hpp>
#include <kubeloop/object/conditions.hpp>
#include <kubeloop/object/fields.hpp>
#include <kubeloop/object/owners.hpp>
#include <kubeloop/observe/span.hpp>
// IWYU pragma: end_exports
