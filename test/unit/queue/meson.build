unit_sources += files(
  'work_queue_test.cpp',
)
