unit_sources += files(
  'event_recorder_test.cpp',
)
