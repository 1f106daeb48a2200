lib_dependencies += dependency('liblz4', version: '>=1.9', include_type: 'system')
lib_sources += files(
  'cache_entry.cpp',
  'cache_health.cpp',
  'decoded_pool.cpp',
  'delta_queue.cpp',
  'entry_maker.cpp',
  'entry_store.cpp',
  'history_check.cpp',
  'informer_core.cpp',
  'informer_registry.cpp',
  'label_index.cpp',
  'packer.cpp',
  'reflector.cpp',
  'shared_informers.cpp',
  'store_index.cpp',
  'view_name.cpp',
  'watch_plan.cpp',
)
