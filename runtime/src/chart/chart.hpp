#pragma once

#include "chart/chart_folder.hpp"
#include "chart/chart_source.hpp"

namespace kubeloop::detail::chart {

/// A Helm chart that gives the objects of `manifests_for`. The same input gives the same files.
/// Throws InvalidArgument if the chart could not be installed with its default values.
ChartFiles chart_for(Manager& manager, const ChartSource& source);

/// A hash of what its templates would take from the manager, which is far quicker to find.
std::uint64_t shape_of(Manager& manager, const ChartSource& source);

}  // namespace kubeloop::detail::chart
