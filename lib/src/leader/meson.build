lib_sources += files(
  'election_options.cpp',
  'election_plan.cpp',
  'leader_elector.cpp',
  'tenure.cpp',
)
