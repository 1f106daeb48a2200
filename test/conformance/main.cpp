#include <iostream>
#include <string>
#include <string_view>
#include <vector>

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
  std::vector<char*> arguments(argv + 1, argv + argc);
  std::string not_recent = "~[recent]";
  if (server == "real") {
    if (const int missing = kubeloop::test::check_for_control_plane()) return missing;
    kubeloop::conformance::against_real_server = true;
    if (kubeloop::test::kubernetes_minor_version() < 34) {
      std::cout << "This server is older than the fake, so the [recent] rules are left out.\n";
      arguments.push_back(not_recent.data());
    }
  }
  return kubeloop::test::run_catch(static_cast<int>(arguments.size()), arguments.data());
}
