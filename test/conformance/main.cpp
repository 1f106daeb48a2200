#include <iostream>
#include <string_view>

#include "conformance/backend.hpp"
#include "support/catch_runner.hpp"
#include "support/control_plane.hpp"

namespace kubeloop::conformance {
namespace {
bool against_real_server = false;
}

std::unique_ptr<Backend> make_backend() {
  return against_real_server ? make_real_backend() : make_fake_backend();
}

}  // namespace kubeloop::conformance

int main(int argc, char** argv) {
  const std::string_view server = argc > 1 ? argv[1] : "";
  if (server != "real" && server != "fake") {
    std::cerr << "usage: conformance-tests real|fake [Catch2 options]\n";
    return 2;
  }
  if (server == "real") {
    if (const int missing = kubeloop::test::check_for_control_plane()) return missing;
    kubeloop::conformance::against_real_server = true;
  }
  return kubeloop::test::run_catch(argc - 1, argv + 1);
}
