unit_sources += files(
  'credentials_test.cpp',
  'exec_plugin_test.cpp',
  'kubeconfig_test.cpp',
  'oidc_test.cpp',
)
