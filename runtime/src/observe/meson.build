runtime_dependencies += [openssl_dep, dependency('prometheus-cpp-core', include_type: 'system')]
runtime_sources += files(
  'access_review.cpp',
  'bind_address.cpp',
  'block_watch.cpp',
  'endpoints.cpp',
  'field_changes.cpp',
  'health_checks.cpp',
  'hot_loop.cpp',
  'metrics.cpp',
  'pages.cpp',
  'process_metrics.cpp',
  'queue_metrics.cpp',
  'request_metrics.cpp',
  'serving_certificate.cpp',
)
