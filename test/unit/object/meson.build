unit_sources += files(
  'embedding_test.cpp',
  'extract_test.cpp',
  'item_finder_test.cpp',
  'json_test.cpp',
  'json_text_decoder_test.cpp',
  'manifest_test.cpp',
  'metadata_test.cpp',
  'patch_test.cpp',
  'rule_options_test.cpp',
  'selector_test.cpp',
  'strategic_merge_test.cpp',
  'time_arithmetic_test.cpp',
  'value_test.cpp',
  'yaml_test.cpp',
)
unit_sources += files('own_types_test.cpp')
