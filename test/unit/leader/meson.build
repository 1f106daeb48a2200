unit_sources += files(
  'election_plan_test.cpp',
  'leader_elector_test.cpp',
  'managed_election_test.cpp',
)
