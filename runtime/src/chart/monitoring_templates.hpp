#pragma once

#include "chart/chart_folder.hpp"
#include "install/installation.hpp"

namespace kubeloop::detail::chart {

/// The dashboard as Grafana's sidecar finds it, and the alerts as the Prometheus operator does.
ChartFiles monitoring_templates(const ManagerOptions& manager);

}  // namespace kubeloop::detail::chart
