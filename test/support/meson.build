test_support_lib = static_library('test-support',
  'catch_main.cpp',
  include_directories: [test_includes, lib_private_includes],
  dependencies: test_dependencies,
)
test_support_dep = declare_dependency(
  link_with: test_support_lib,
  include_directories: [test_includes, lib_private_includes],
  dependencies: test_dependencies,
)
