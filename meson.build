project('kubeloop', 'cpp',
  version: '0.2.0',
  license: 'Apache-2.0',
  meson_version: '>=1.0.0',
  default_options: ['cpp_std=c++20', 'warning_level=3', 'werror=true', 'buildtype=release',
    'pkgconfig.relocatable=true'],
)

# A subproject builds only what its parent uses, installs nothing, and never fails for a warning.
standalone = not meson.is_subproject()
sanitized = get_option('b_sanitize') != 'none'
product = {'install': standalone, 'build_by_default': standalone}
if not standalone
  add_project_arguments('-Wno-error', language: 'cpp')
  add_project_arguments('-Wno-error', language: 'cpp', native: true)
endif

cpp = meson.get_compiler('cpp')
if cpp.get_id() == 'gcc' and cpp.version().version_compare('<13')
  error('GCC ' + cpp.version() + ' miscompiles temporaries in co_await expressions. '
    + 'Use Clang 19 or GCC 13 or later: CXX=clang++-19 meson setup --wipe BUILD_DIR')
endif
add_project_arguments(
  cpp.get_supported_arguments('-Wshadow', '-Wnon-virtual-dtor', '-ffunction-sections',
    '-fdata-sections'),
  language: 'cpp')
# Assertions name their files, and programs must not carry the builder's folders.
add_project_arguments('-fmacro-prefix-map=' + meson.global_build_root() + '/=', language: 'cpp')
if cpp.get_id() == 'gcc'
  # It warns of every coroutine frame that holds a lambda or a local type.
  add_project_arguments('-Wno-subobject-linkage', language: 'cpp')
endif
add_project_link_arguments(cpp.get_supported_link_arguments('-Wl,--gc-sections'), language: 'cpp')

boost_dep = dependency('boost', version: '>=1.81', modules: ['json', 'url', 'container'],
  include_type: 'system')
threads_dep = dependency('threads')
fmt_dep = dependency('fmt', include_type: 'system')
spdlog_dep = dependency('spdlog', include_type: 'system')
openssl_dep = dependency('openssl', include_type: 'system')
yaml_dep = dependency('yaml-cpp', include_type: 'system')
re2_dep = dependency('re2', include_type: 'system')
cli11_dep = dependency('CLI11', include_type: 'system', fallback: ['cli11', 'CLI11_dep'],
  default_options: ['werror=false'])
# It has no pkg-config file, and conda-forge has no package of it.
if not cpp.has_header('protozero/pbf_reader.hpp')
  add_project_dependencies(subproject('protozero').get_variable('protozero_dep'), language: 'cpp')
endif

subdir('codegen/api_generator')
subdir('lib')
subdir('runtime')
subdir('codegen')
subdir('packaging')
if standalone and (get_option('samples') or get_option('tests'))
  subdir('samples')
  subdir('test/bench')
endif
if standalone and get_option('tests')
  subdir('test')
endif
