#pragma once

#include <kubeloop/observe/metrics.hpp>

namespace kubeloop::detail {

/// Brings the standard process_* series up to date. Those that need /proc are left out without it.
void refresh_process_metrics(const Metrics& metrics);
/// Sets kubeloop_heap_bytes, with glibc. That locks the allocator while it walks the free blocks.
void refresh_heap_metrics(const Metrics& metrics);

}  // namespace kubeloop::detail
