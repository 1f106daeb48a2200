benchmark_dep = dependency('benchmark', include_type: 'system', required: false)
if benchmark_dep.found()
  harness_bench = executable('harness-bench', 'harness_bench.cpp',
    include_directories: sample_includes,
    dependencies: [kubeloop_harness_dep, benchmark_dep],
  )
  # Once each, to show that they still run. Their figures mean something only when optimised.
  test('benchmarks', harness_bench, args: '--benchmark_min_time=0.001', timeout: 300)
endif
