unit_sources += files(
  'loop_test.cpp',
)
