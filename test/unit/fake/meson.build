unit_dependencies += kubeloop_fake_dep
unit_sources += files(
  'api_server_test.cpp',
)
