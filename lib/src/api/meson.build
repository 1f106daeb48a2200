lib_sources += files('built_in_kinds.cpp')
foreach name, command : {
  'core_tables': ['tables', 'meta.v1', 'core.v1'],
  'group_tables': ['tables'] + api_groups,
  'kind_registry': ['registry'],
}
  lib_sources += custom_target(input: api_model, output: name + '.cpp',
    command: [api_generator, '@INPUT@', '@OUTPUT@', command])
endforeach
