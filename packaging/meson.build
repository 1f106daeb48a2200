# How other projects find kubeloop: by the same names as a subproject and when it is installed.
meson.override_dependency('kubeloop-client', kubeloop_client_dep)
meson.override_dependency('kubeloop', kubeloop_dep)
meson.override_dependency('kubeloop-fake', kubeloop_harness_dep)
meson.override_find_program('kubeloop', kubeloop_command)

if not standalone
  subdir_done()
endif

install_subdir('../lib/include/kubeloop', install_dir: get_option('includedir'),
  exclude_directories: 'generated')
install_subdir('../runtime/include/kubeloop', install_dir: get_option('includedir'))
install_data('../LICENSE', install_dir: get_option('datadir') / 'doc' / 'kubeloop')

packages = {
  'client': {
    'name': 'kubeloop-client',
    'description': 'Kubernetes types, clients and caches for C++20',
    'libraries': ['-lkubeloop-client', boost_dep.as_system('non-system'), threads_dep],
    'requires': [],
    'built_with': lib_dependencies,
  },
  'runtime': {
    'name': 'kubeloop',
    'description': 'A C++20 coroutine framework for Kubernetes controllers',
    'libraries': ['-lkubeloop'],
    'requires': ['kubeloop-client =' + meson.project_version()],
    'built_with': runtime_dependencies,
  },
  'fake': {
    'name': 'kubeloop-fake',
    'description': 'A Kubernetes cluster in memory, for tests',
    'libraries': ['-lkubeloop-harness', '-lkubeloop-fake'],
    'requires': ['kubeloop =' + meson.project_version()],
    'built_with': fake_dependencies,
  },
}

cmake_dir = get_option('libdir') / 'cmake' / 'kubeloop'
cmake_values = {
  'version': meson.project_version(),
  'boost_version': boost_dep.version(),
  'includedir': get_option('includedir'),
  'prefix': '${CMAKE_CURRENT_LIST_DIR}',
}
foreach folder : cmake_dir.split('/')
  cmake_values += {'prefix': cmake_values['prefix'] / '..'}
endforeach
if cmake_dir.startswith('/')
  cmake_values += {'prefix': get_option('prefix')}
endif

foreach part, package : packages
  # The libraries are static, so programs link what they were built with. CLI11 is headers alone.
  modules = []
  foreach used : package['built_with']
    if used.type_name() != 'internal' and used.name() not in ['boost', 'threads', 'CLI11']
      modules += used.name()
    endif
  endforeach
  cmake_values += {part + '_modules': ' '.join(modules)}
  import('pkgconfig').generate(
    name: package['name'],
    description: package['description'],
    libraries: ['-L${libdir}', package['libraries']],
    requires: [package['requires'], modules],
  )
endforeach

foreach name : ['kubeloop-config.cmake', 'kubeloop-config-version.cmake']
  configure_file(input: name + '.in', output: name, format: 'cmake@', configuration: cmake_values,
    install_dir: cmake_dir)
endforeach
