catch2_dep = dependency('catch2', include_type: 'system', fallback: ['catch2', 'catch2_dep'],
  default_options: ['tests=false', 'werror=false'])
test_includes = include_directories('.')
test_dependencies = [kubeloop_dep, catch2_dep, fmt_dep]

subdir('source')
subdir('support')
subdir('unit')
subdir('command')
subdir('generation')
subdir('api_fixtures')
subdir('conformance')
subdir('e2e')
