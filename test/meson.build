catch2_dep = dependency('catch2', include_type: 'system', fallback: ['catch2', 'catch2_dep'],
  default_options: ['tests=false', 'werror=false'])
test_includes = include_directories('.')
test_dependencies = [kubeloop_dep, catch2_dep, fmt_dep]

subdir('source')
subdir('support')
subdir('compatibility')
subdir('unit')
subdir('command')
subdir('generation')
subdir('model')
subdir('api_fixtures')
subdir('cel_spec')
subdir('conformance')
subdir('comparison')
subdir('workloads')
subdir('threads')
subdir('fuzz')
subdir('e2e')
subdir('soak')

sample_test_program = executable('sample-tests', sample_tests,
  dependencies: [test_support_dep, kubeloop_harness_dep],
)
test('samples', sample_test_program, timeout: 1800)
test('demo', sample_demo, timeout: 300)
