kget = executable('kget', 'get.cpp', 'main.cpp', 'printer.cpp',
  dependencies: [kubeloop_client_dep, cli11_dep],
)
