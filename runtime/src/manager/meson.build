runtime_dependencies += cli11_dep
runtime_sources += files(
  'caches.cpp',
  'command_line.cpp',
  'leadership.cpp',
  'manager.cpp',
  'manager_run.cpp',
  'observer.cpp',
  'run_operator.cpp',
  'sync_problem.cpp',
)
