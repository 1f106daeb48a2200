#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace kubeloop::detail::chart {

/// One bit for each of a list of questions about a chart's values: set where the answer is yes.
using Answers = std::uint16_t;

/// A short Helm expression that is true for all of `yes`, and false for all of `no`. Answers that
/// are in neither cannot occur. Each question is an expression too. Neither list is empty, and they
/// have nothing in common.
std::string condition_for(const std::vector<std::string>& questions, std::vector<Answers> yes,
                          const std::vector<Answers>& no);

}  // namespace kubeloop::detail::chart
