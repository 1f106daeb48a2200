// Written against the first release, and NEVER EDITED to follow the API. If it stops compiling or
// passing, so do users' programs: change the library. What a later release adds goes in a new file.
#pragma once

#include <iostream>
#include <kubeloop/manager/run_operator.hpp>
#include <kubeloop/object/manifest.hpp>
#include <sstream>

#include "support/catch.hpp"

namespace compatibility {

/// The objects that `shop ARGUMENTS` prints.
inline std::vector<kubeloop::DynamicObject> printed_by(
    void (*configure)(kubeloop::Manager&), std::vector<const char*> arguments,
    const kubeloop::OperatorOptions& options = {}) {
  arguments.insert(arguments.begin(), "shop");
  const std::ostringstream out;
  std::streambuf* const usual = std::cout.rdbuf(out.rdbuf());
  const int code = kubeloop::run_operator(static_cast<int>(arguments.size()), arguments.data(),
                                          configure, options);
  std::cout.rdbuf(usual);
  REQUIRE(code == 0);
  return kubeloop::parse_manifest(out.str());
}

}  // namespace compatibility
