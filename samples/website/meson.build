website_sample = executable('website', 'main.cpp', dependencies: kubeloop_dep)
sample_tests += files('website_test.cpp')
