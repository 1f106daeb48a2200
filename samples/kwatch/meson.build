kwatch = executable('kwatch', 'main.cpp', dependencies: [kubeloop_client_dep, cli11_dep])
