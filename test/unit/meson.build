unit_sources = compatibility_sources
unit_dependencies = [test_support_dep, kubeloop_harness_dep]
foreach module : ['base', 'loop', 'object', 'api', 'http', 'config', 'client', 'cache', 'leader', 'fake', 'observe', 'queue', 'events', 'shard', 'controller', 'webhook', 'chart', 'harness', 'planted']
  subdir(module)
endforeach

subdir('support')

unit_tests = executable('unit-tests', unit_sources, dependencies: unit_dependencies,
  # Under an emulator it pays to optimise the libraries, but not the tests.
  override_options: meson.is_cross_build() ? ['optimization=0'] : [],
)
test('unit', unit_tests, timeout: 3000, priority: 1)
