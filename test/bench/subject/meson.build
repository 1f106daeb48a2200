bench_subject = executable('bench-subject',
  'main.cpp', 'replay_server.cpp', 'subjects.cpp', '../sample_pod.cpp',
  include_directories: [include_directories('..'), lib_private_includes],
  dependencies: [kubeloop_dep, fmt_dep, openssl_dep],
  build_by_default: not sanitized,
)

# The tests' own library needs Catch2, which a build without tests lacks.
bench_fleet = executable('bench-fleet', 'lease_traffic.cpp',
  'fleet.cpp',
  '../../support/http2_server.cpp',
  '../../support/socket_loop.cpp',
  include_directories: [include_directories('../..'), lib_private_includes, runtime_private_includes],
  link_with: control_plane_lib,
  dependencies: [kubeloop_dep, kubeloop_fake_dep, fmt_dep, nghttp2_dep, openssl_dep],
  build_by_default: not sanitized,
)
