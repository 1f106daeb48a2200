test('model-import', find_program('import_test.py'), env: {'KUBELOOP_API_GENERATOR': api_generator.full_path()},
  depends: api_generator,
)
