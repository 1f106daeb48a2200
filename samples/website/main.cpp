#include "website.hpp"

int main(int argc, char** argv) {
  return kubeloop::run_operator(
      argc, argv, [](kubeloop::Manager& manager) { manager.add<website::WebsiteReconciler>(); },
      {.description = "Serves each Website with a Deployment and a Service."});
}
