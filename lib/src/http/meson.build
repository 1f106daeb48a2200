lib_sources += files(
  'headers.cpp',
)
