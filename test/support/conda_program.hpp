#pragma once

#include <cstdlib>
#include <optional>
#include <string>
#include <string_view>

#include "support/catch.hpp"
#include "support/paths.hpp"
#include "support/process.hpp"

namespace kubeloop::test {

/// The path of a program from conda-forge. If it cannot be had, the test says so, and fails when
/// CI=true.
inline std::optional<std::string> conda_program(const std::string& package,
                                                const std::string& program) {
  const ProcessResult found = run_process({source_path("tools/conda-program"), package, program},
                                          {.inherit_environment = true});
  if (found.exit_code == 0) return found.out.substr(0, found.out.find('\n'));
  const char* ci = std::getenv("CI");
  if (ci != nullptr && std::string_view(ci) == "true") FAIL(found.err);
  WARN("skipped: " << found.err);
  return std::nullopt;
}

}  // namespace kubeloop::test
