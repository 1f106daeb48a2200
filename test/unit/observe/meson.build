unit_sources += files(
  'block_watch_test.cpp',
  'endpoints_test.cpp',
  'hot_loop_test.cpp',
  'json_log_test.cpp',
  'metrics_test.cpp',
  'observed_manager_test.cpp',
)
