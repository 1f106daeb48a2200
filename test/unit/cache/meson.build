unit_sources += files(
  'field_index_test.cpp',
  'health_test.cpp',
  'indexer_test.cpp',
  'informer_test.cpp',
  'label_index_test.cpp',
  'late_headers_test.cpp',
  'model_test.cpp',
  'packing_test.cpp',
  'reflector_test.cpp',
  'registry_test.cpp',
  'rewind_test.cpp',
  'sieve_test.cpp',
)
