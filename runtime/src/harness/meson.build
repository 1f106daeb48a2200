harness_lib = static_library('kubeloop-harness',
  'cluster.cpp',
  'direct_access.cpp',
  'explore.cpp',
  'fault_plan.cpp',
  'gateway.cpp',
  'progress_watch.cpp',
  'simulation.cpp',
  'timeline.cpp',
  'webhook_replica.cpp',
  'workloads.cpp',
  include_directories: [runtime_private_includes, lib_private_includes],
  dependencies: [kubeloop_dep, kubeloop_fake_dep, fmt_dep],
  kwargs: product,
)
kubeloop_harness_dep = declare_dependency(
  link_with: harness_lib,
  dependencies: [kubeloop_dep, kubeloop_fake_dep],
)
