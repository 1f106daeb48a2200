#pragma once

#include <kubeloop/api/core/v1.hpp>

#include "chart/chart_folder.hpp"
#include "chart/choice.hpp"

namespace kubeloop::detail::chart {

/// An image's reference up to its tag, and the tag with any digest.
struct ImageParts {
  std::string repository{};
  std::string tag{};
};

/// With no image there is no repository, and the tag is the operator's version if it can be.
ImageParts default_image(const ChartSource& source);

/// values.yaml and values.schema.json. `pod` is what the model gives for the default values.
ChartFiles values_files(const Chooser& chooser, const ChartSource& source,
                        const api::core::v1::PodSpec& pod);

}  // namespace kubeloop::detail::chart
