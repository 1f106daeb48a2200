sample_controller = executable('sample-controller', 'main.cpp',
  cpp_pch: 'pch/libraries.hpp',
  dependencies: kubeloop_dep,
)
sample_demo = executable('sample-controller-demo', 'fake_demo.cpp', dependencies: kubeloop_harness_dep)
sample_tests += files('foo_test.cpp')
