sample_controller = executable('sample-controller', 'main.cpp', dependencies: kubeloop_dep)
