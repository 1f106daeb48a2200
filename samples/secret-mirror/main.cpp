#include "secret_mirror.hpp"

int main(int argc, char** argv) {
  return kubeloop::run_operator(
      argc, argv,
      [](kubeloop::Manager& manager) { manager.add<secret_mirror::MirrorReconciler>(); },
      {.description = "Copies Secrets into the namespaces that accept them."});
}
