lib_sources += files(
  'duration_text.cpp',
  'int_or_string.cpp',
  'json_reader.cpp',
  'json_writer.cpp',
  'quantity.cpp',
  'time.cpp',
  'yaml_builder.cpp',
  'yaml_reader.cpp',
  'yaml_scalar.cpp',
  'yaml_writer.cpp',
)
