# The serialisation fixtures of kubernetes/api, if a copy lies beside the repository.
api_fixture_tests = executable('api-fixture-tests', 'fixtures_test.cpp',
  dependencies: test_support_dep,
)
test('api-fixtures', api_fixture_tests,
  depends: kubeloop_command,
  env: {'KUBELOOP_API_FIXTURES': meson.project_source_root() / '..' / 'shared' / 'api-fixtures'},
  suite: 'optional',
  timeout: 600,
)
