#include "cron.hpp"

int main(int argc, char** argv) {
  return kubeloop::run_operator(
      argc, argv, [](kubeloop::Manager& manager) { manager.add<cron::RoutineReconciler>(); },
      {.description = "Starts a Job for each Routine, on its schedule."});
}
