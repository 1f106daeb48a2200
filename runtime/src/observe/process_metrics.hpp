#pragma once

#include <kubeloop/observe/metrics.hpp>

namespace kubeloop::detail {

/// Brings the standard process_* series up to date. Those that need /proc are left out without it.
void refresh_process_metrics(const Metrics& metrics);

}  // namespace kubeloop::detail
