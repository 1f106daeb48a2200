subdir('image')
subdir('scaffold')

schema_generator_sources = files(
  'api_generator/identifier.cpp',
  'schema_generator/built_in_match.cpp',
  'schema_generator/cpp_text.cpp',
  'schema_generator/emit_package.cpp',
  'schema_generator/generation.cpp',
  'schema_generator/kinds.cpp',
  'schema_generator/plan_package.cpp',
  'schema_generator/schema.cpp',
  'schema_generator/schema_file.cpp',
)
schema_generator_lib = static_library('schema-generator', schema_generator_sources,
  include_directories: lib_private_includes,
  dependencies: [kubeloop_client_dep, fmt_dep, yaml_dep],
  build_by_default: false,
)

kubeloop_command = executable('kubeloop',
  files(
    'command/conversion.cpp',
    'command/convert.cpp',
    'command/fake_server.cpp',
    'command/generate.cpp',
    'command/image.cpp',
    'command/main.cpp',
    'command/new.cpp',
    '../runtime/src/install/image_reference.cpp',
  ),
  scaffold_sources,
  cpp_args: '-DKUBELOOP_VERSION="@0@"'.format(meson.project_version()),
  include_directories: [lib_private_includes, runtime_private_includes],
  link_with: [image_lib, schema_generator_lib],
  dependencies: [kubeloop_fake_dep, cli11_dep, fmt_dep, re2_dep, yaml_dep],
  kwargs: product,
)
