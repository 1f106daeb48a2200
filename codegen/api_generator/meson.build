api_model = files('../model/kubernetes.model')
api_generator = executable('api-generator',
  'emit_clientset.cpp', 'emit_header.cpp', 'emit_tables.cpp', 'identifier.cpp', 'main.cpp',
  'model.cpp',
  native: true,
  # In a cross build, the project's own options do not reach it.
  override_options: ['cpp_std=c++20'],
)
