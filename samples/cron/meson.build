cron_sample = executable('cron', 'main.cpp', dependencies: kubeloop_dep)
sample_tests += files('cron_test.cpp')
