pod_counter = executable('pod-counter', 'main.cpp', dependencies: kubeloop_client_dep)
