fake_sources += files(
  'built_in_defaults.cpp',
  'causes.cpp',
  'field_manager.cpp',
  'normalize.cpp',
  'pattern.cpp',
  'schema.cpp',
  'strategic_merge.cpp',
  'structured_merge.cpp',
  'validation.cpp',
)
fake_dependencies += re2_dep
