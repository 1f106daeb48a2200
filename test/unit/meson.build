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
# qemu grants no terminal, ignores a limit on memory, reports none, and starts no second program.
not_under_qemu = [
  '~[.]',
  '~a plugin reads standard input only if that is a terminal and it may',
  '~a memory cap holds until it ends',
  '~process figures describe this process',
  '~the same seed gives the same run in another process',
]
test('unit', unit_tests, args: meson.is_cross_build() ? not_under_qemu : [], timeout: 3000, priority: 1)
