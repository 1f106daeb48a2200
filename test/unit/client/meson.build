unit_sources += files(
  'token_bucket_test.cpp',
)
unit_sources += files('rest_client_test.cpp', 'resource_client_test.cpp')
