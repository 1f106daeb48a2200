unit_sources += files(
  'conveniences_test.cpp',
  'decoded_size_test.cpp',
  'discovery_test.cpp',
  'leak_test.cpp',
  'limits_test.cpp',
  'refusal_test.cpp',
  'token_bucket_test.cpp',
  'update_test.cpp',
)
unit_sources += files('rest_client_test.cpp', 'resource_client_test.cpp')
unit_sources += files('pod_streams_test.cpp')
