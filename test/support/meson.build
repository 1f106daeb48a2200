test_support_lib = static_library('test-support',
  'control_plane.cpp',
  'http2_server.cpp',
  'kubelet.cpp',
  'paths.cpp',
  'proxy.cpp',
  'socket_loop.cpp',
  'temporary_directory.cpp',
  include_directories: [test_includes, lib_private_includes, runtime_private_includes],
  dependencies: [test_dependencies, openssl_dep, nghttp2_dep],
)

# Never a unity build: a test program with a `main` of its own must be able to leave this one out.
test_runner_lib = static_library('test-runner',
  'catch_runner.cpp',
  'main.cpp',
  include_directories: test_includes,
  dependencies: catch2_dep,
  override_options: ['unity=off'],
)

test_support_dep = declare_dependency(
  compile_args: sanitized ? '-DKUBELOOP_SANITIZED' : [],
  link_with: [test_support_lib, test_runner_lib, control_plane_lib],
  include_directories: [test_includes, lib_private_includes, runtime_private_includes],
  dependencies: test_dependencies,
)
