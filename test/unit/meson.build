unit_sources = compatibility_sources
unit_dependencies = [test_support_dep, kubeloop_harness_dep]
foreach module : ['base', 'loop', 'object', 'api', 'http', 'config', 'client', 'cache', 'leader', 'fake', 'observe', 'queue', 'events', 'shard', 'controller', 'webhook', 'harness', 'planted']
  subdir(module)
endforeach

subdir('support')

unit_tests = executable('unit-tests', unit_sources, dependencies: unit_dependencies)
test('unit', unit_tests, timeout: 3000, priority: 1)
