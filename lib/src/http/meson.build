lib_sources += files(
  'headers.cpp',
  'round_tripper.cpp',
)
