unit_sources += files(
  'process_test.cpp',
)
