#pragma once

#include "controller/reconcile_report.hpp"
#include "observe/tracer.hpp"

namespace kubeloop::detail {

class Reconciliation;

/// Performs a reconcile in a new trace, which begins when its key became `due`.
Task<ReconcileReport> perform_traced(std::shared_ptr<Tracer> tracer, Reconciliation& run,
                                     TimePoint due);

}  // namespace kubeloop::detail
