unit_dependencies += re2_dep
unit_sources += files(
  'block_watch_test.cpp',
  'endpoints_test.cpp',
  'hot_loop_test.cpp',
  'json_log_test.cpp',
  'metrics_test.cpp',
  'monitoring_test.cpp',
  'observed_manager_test.cpp',
  'span_exporter_test.cpp',
  'trace_settings_test.cpp',
  'traces_test.cpp',
)
