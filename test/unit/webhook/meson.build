unit_sources += files(
  'mutation_patch_test.cpp',
  'webhook_test.cpp',
)
