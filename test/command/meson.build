command_tests = executable('command-tests',
  files(
    'convert_test.cpp',
    'fake_server_test.cpp',
    'image_test.cpp',
    'new_test.cpp',
  ),
  dependencies: test_support_dep,
)
test('command', command_tests, depends: kubeloop_command, timeout: 600)
