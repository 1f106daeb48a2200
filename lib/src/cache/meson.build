lib_sources += files(
  'cache_entry.cpp',
  'delta_queue.cpp',
  'entry_store.cpp',
  'informer_core.cpp',
  'reflector.cpp',
  'shared_informers.cpp',
  'view_name.cpp',
  'watch_plan.cpp',
)
