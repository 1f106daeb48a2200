# A program of its own, so that `./run races` builds little else under ThreadSanitizer.
thread_tests = executable('thread-tests',
  'backlog_test.cpp',
  'blocking_test.cpp',
  'explore_test.cpp',
  'packed_entries_test.cpp',
  'per_core_test.cpp',
  'replicas_test.cpp',
  'shards_test.cpp',
  'side_loop_test.cpp',
  dependencies: [test_support_dep, kubeloop_harness_dep],
)
test('threads', thread_tests, timeout: 600)
