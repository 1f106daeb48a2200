#include "foo_reconciler.hpp"

int main(int argc, char** argv) {
  return kubeloop::run_operator(
      argc, argv, [](kubeloop::Manager& manager) { manager.add<sample::FooReconciler>(); },
      {.description = "Gives each Foo a Deployment."});
}
