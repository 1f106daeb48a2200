lib_sources += files(
  'base64.cpp',
  'log.cpp',
  'quote.cpp',
  'stderr_log.cpp',
  'text_file.cpp',
  'utf8.cpp',
  'replace_file.cpp',
)
configure_file(output: 'version.hpp',
  configuration: {'KUBELOOP_VERSION': '"' + meson.project_version() + '"'})
