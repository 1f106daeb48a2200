unit_sources += files(
  'indexer_test.cpp',
  'informer_test.cpp',
  'model_test.cpp',
  'packing_test.cpp',
  'reflector_test.cpp',
)
