lib_includes = include_directories('include')
lib_private_includes = include_directories('src')

subdir('include/kubeloop/generated')

lib_sources = [generated_headers]
lib_dependencies = [boost_dep, threads_dep, fmt_dep, spdlog_dep, openssl_dep, yaml_dep]
foreach module : ['base', 'loop', 'object', 'api', 'http', 'config', 'client', 'cache', 'leader']
  subdir('src' / module)
endforeach

client_lib = static_library('kubeloop-client', lib_sources,
  include_directories: [lib_includes, lib_private_includes],
  dependencies: lib_dependencies,
  kwargs: product,
)
kubeloop_client_dep = declare_dependency(
  link_with: client_lib,
  sources: generated_headers,
  include_directories: lib_includes,
  dependencies: [boost_dep, threads_dep],
)

subdir('src/fake')
