unit_dependencies += openssl_dep
unit_sources += files(
  'certificate_keeper_test.cpp',
  'certificate_plan_test.cpp',
  'mutation_patch_test.cpp',
  'webhook_test.cpp',
)
