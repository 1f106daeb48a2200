api_model = files('../model/kubernetes.model')
api_generator = executable('api-generator',
  'emit_clientset.cpp', 'emit_header.cpp', 'emit_tables.cpp', 'identifier.cpp', 'main.cpp',
  'model.cpp',
  native: true,
)
