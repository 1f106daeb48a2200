runtime_sources += files(
  'event_correlator.cpp',
  'event_recorder.cpp',
)
