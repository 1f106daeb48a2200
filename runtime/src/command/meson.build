runtime_dependencies += cli11_dep
runtime_sources += files(
  'chart_command.cpp',
  'command_line.cpp',
  'container_arguments.cpp',
  'flags.cpp',
  'run_operator.cpp',
  'termination.cpp',
)
