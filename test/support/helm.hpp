#pragma once

#include "support/conda_program.hpp"

namespace kubeloop::test {

/// The path of Helm 3 or 4, as `conda_program` gives it.
inline std::optional<std::string> helm_program(int major) {
  return conda_program("kubernetes-helm=" + std::to_string(major), "helm");
}

}  // namespace kubeloop::test
