unit_sources += files(
  'indexer_test.cpp',
  'informer_test.cpp',
  'reflector_test.cpp',
)
