#pragma once

#include "chart/chart_folder.hpp"
#include "chart/choice.hpp"

namespace kubeloop::detail::chart {

/// The templates of the objects, and the one that refuses values for which `manifests_for` throws.
ChartFiles object_templates(Chooser& chooser);

}  // namespace kubeloop::detail::chart
