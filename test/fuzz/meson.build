fuzz_includes = [test_includes, lib_private_includes, runtime_private_includes,
  include_directories('../../codegen')]
fuzz_dependencies = [kubeloop_dep, kubeloop_fake_dep, fmt_dep, yaml_dep, re2_dep, openssl_dep]

fuzz_targets_lib = static_library('fuzz-targets',
  'cel_targets.cpp',
  'document_targets.cpp',
  'elf_targets.cpp',
  'file_targets.cpp',
  'object_targets.cpp',
  'reply_targets.cpp',
  'review_targets.cpp',
  'target.cpp',
  'trace_targets.cpp',
  'value_targets.cpp',
  include_directories: fuzz_includes,
  link_with: [image_lib, schema_generator_lib],
  dependencies: fuzz_dependencies,
)

fuzz_main_lib = static_library('fuzz-main', 'main.cpp',
  include_directories: test_includes,
  dependencies: [kubeloop_client_dep, fmt_dep],
)

fuzz_replay = executable('fuzz-replay', 'replay_test.cpp',
  link_with: fuzz_targets_lib,
  dependencies: test_support_dep,
)
test('fuzz-replay', fuzz_replay, timeout: 600)

# The parsers. The fuzzer has its own instrumented copy of them, and takes all else from the libraries.
fuzzed = {
  'values': {
    'lib/src/base': ['base64', 'quote', 'text_file', 'utf8'],
    'lib/src/object': ['duration_text', 'field_selector', 'names', 'quantity', 'selector', 'time'],
  },
  'documents': {
    'lib/src/object': ['field_set', 'json_diff', 'json_patch', 'manifest', 'merge_patch',
      'yaml_builder', 'yaml_dialect', 'yaml_reader', 'yaml_scalar', 'yaml_writer'],
    'lib/src/fake/schema': ['strategic_merge'],
  },
  'codecs': {
    'lib/src/object': ['decoded_size', 'default_value', 'json_cursor', 'json_decoder', 'json_encoder',
      'json_reader', 'json_text_decoder', 'json_writer', 'kept_fields',
      'protobuf_decoder', 'protobuf_encoder', 'protobuf_outline', 'type_table'],
  },
  'replies': {
    'lib/src/client': ['discovery_wire', 'framing', 'refusal_text', 'reply_status', 'rest_request',
      'sent_values', 'wire'],
  },
  'reviews': {
    'lib/src/object': ['carry_changes', 'list_pairing'],
    'runtime/src/webhook': ['admission_review', 'conversion_review', 'review', 'review_document',
      'webhook_service'],
  },
  'traces': {
    'runtime/src/observe': ['otlp', 'trace_context', 'trace_settings'],
  },
  'config': {
    'lib/src/http': ['endpoint', 'x509'],
    'lib/src/config': ['check_config', 'exec_credential', 'kubeconfig_edit', 'merged_kubeconfig',
      'resolve_context', 'settings_reader'],
  },
}
fuzzed_parts = {'generator': schema_generator_sources, 'cel': cel_sources, 'elf': elf_sources}
foreach part, folders : fuzzed
  sources = []
  foreach folder, names : folders
    foreach name : names
      sources += files('../..' / folder / name + '.cpp')
    endforeach
  endforeach
  fuzzed_parts += {part: sources}
endforeach

if cpp.get_id() != 'clang'
  subdir_done()
endif

fuzzed_libraries = []
foreach part, sources : fuzzed_parts
  fuzzed_libraries += static_library('fuzzed-' + part, sources,
    cpp_args: ['-g1', '-fsanitize=fuzzer-no-link,address,undefined', '-fno-sanitize-recover=all',
      '-D_GLIBCXX_ASSERTIONS'],
    include_directories: fuzz_includes,
    dependencies: fuzz_dependencies,
    override_options: ['optimization=1', 'unity=on', 'unity_size=12'],
    build_by_default: false,
  )
endforeach
# The libraries' units hold the parsers too. The linker keeps the first copy, which is the instrumented one.
executable('fuzz',
  link_whole: [fuzzed_libraries, fuzz_main_lib],
  link_language: 'cpp',
  link_with: fuzz_targets_lib,
  link_args: ['-fsanitize=fuzzer,address,undefined', '-Wl,--allow-multiple-definition'],
  dependencies: fuzz_dependencies,
  build_by_default: false,
)
