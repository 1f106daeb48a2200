#include "support/catch_runner.hpp"

int main(int argc, char** argv) { return kubeloop::test::run_catch(argc, argv); }
