unit_sources += files(
  'codec_test.cpp',
)
