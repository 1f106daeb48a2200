#include "support/catch_runner.hpp"
#include "support/control_plane.hpp"

int main(int argc, char** argv) {
  if (const int missing = kubeloop::test::check_for_control_plane()) return missing;
  return kubeloop::test::run_catch(argc, argv);
}
