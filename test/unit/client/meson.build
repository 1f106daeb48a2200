unit_sources += files(
  'token_bucket_test.cpp',
)
