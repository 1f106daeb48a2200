kubeloop_command = executable('kubeloop',
  files(
    'command/conversion.cpp',
    'command/convert.cpp',
    'command/fake_server.cpp',
    'command/main.cpp',
  ),
  cpp_args: '-DKUBELOOP_VERSION="@0@"'.format(meson.project_version()),
  include_directories: lib_private_includes,
  dependencies: [kubeloop_fake_dep, cli11_dep, fmt_dep],
)
