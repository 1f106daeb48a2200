runtime_includes = include_directories('include')
runtime_private_includes = include_directories('src')

runtime_sources = []
runtime_dependencies = [kubeloop_client_dep, fmt_dep]
foreach module : ['observe', 'queue', 'events', 'shard', 'cluster', 'controller', 'webhook', 'manager', 'install', 'chart', 'command']
  subdir('src' / module)
endforeach

runtime_lib = static_library('kubeloop', runtime_sources,
  include_directories: [runtime_includes, runtime_private_includes, lib_private_includes],
  dependencies: runtime_dependencies,
  kwargs: product,
)
kubeloop_dep = declare_dependency(
  link_with: runtime_lib,
  include_directories: runtime_includes,
  dependencies: kubeloop_client_dep,
)

subdir('src/harness')
