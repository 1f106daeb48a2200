catch2_dep = dependency('catch2', include_type: 'system')
test_includes = include_directories('.')
test_dependencies = [kubeloop_dep, catch2_dep, fmt_dep]

subdir('support')
subdir('unit')
subdir('e2e')
