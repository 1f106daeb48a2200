secret_mirror_sample = executable('secret-mirror', 'main.cpp', dependencies: kubeloop_dep)
sample_tests += files('secret_mirror_test.cpp')
