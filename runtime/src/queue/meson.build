runtime_sources += files(
  'queue_schedule.cpp',
  'rate_limiter.cpp',
)
