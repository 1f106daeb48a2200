lib_sources += files(
  'log.cpp',
  'quote.cpp',
)
