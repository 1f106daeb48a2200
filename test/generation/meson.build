generated_test_files = []
foreach name : ['odd_things_example_com_v1', 'odd_things_example_com_v1alpha1',
    'forest_k8s_io_v1beta1']
  generated_test_files += [name + '.hpp', name + '.cpp']
endforeach
generated_test_types = custom_target('generated-test-types',
  input: ['gadgets.yaml', 'trees.yaml'],
  output: generated_test_files,
  command: [kubeloop_command, 'generate', '@INPUT@', '--out', '@OUTDIR@'],
)

generation_tests = executable('generation-tests',
  'command_test.cpp', 'types_test.cpp', generated_test_types,
  dependencies: [test_support_dep, kubeloop_fake_dep],
)
round_trip = executable('round-trip',
  'round_trip.cpp', generated_test_types[0], generated_test_types[1],
  dependencies: kubeloop_client_dep,
)
test('generation', generation_tests, depends: [kubeloop_command, round_trip], timeout: 600)

generation_server_tests = executable('generation-server-tests', 'server_test.cpp',
  dependencies: test_support_dep,
)
test('generation-server', generation_server_tests,
  depends: [kubeloop_command, round_trip],
  suite: 'control-plane',
  timeout: 900,
)
# The CRDs of cert-manager, Gateway API and Prometheus Operator, if they lie beside the repository.
test('published-crds', generation_server_tests,
  args: '[published]',
  depends: [kubeloop_command, round_trip],
  env: {'KUBELOOP_CRDS': meson.project_source_root() / '..' / 'shared' / 'crds'},
  suite: 'optional',
  timeout: 900,
)
