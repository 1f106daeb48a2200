#pragma once

namespace kubeloop::test {

/// Runs the Catch2 tests that the command line selects, and gives the exit code.
int run_catch(int argc, char** argv);

}  // namespace kubeloop::test
