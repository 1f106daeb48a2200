benchmark_dep = dependency('benchmark', include_type: 'system', required: false)
if benchmark_dep.found()
  micro_bench = executable('micro-bench',
    'application_bench.cpp',
    'cache_bench.cpp',
    'codec_bench.cpp',
    'growth_bench.cpp',
    'harness_bench.cpp',
    'main.cpp',
    'queue_bench.cpp',
    'reconcile_bench.cpp',
    'sample_pod.cpp',
    'store_bench.cpp',
    include_directories: [sample_includes, lib_private_includes, runtime_private_includes],
    dependencies: [kubeloop_harness_dep, benchmark_dep, fmt_dep, openssl_dep],
  )
  # Once each, to show that they still run. Their figures mean something only when optimised.
  # The test `bench` runs the slow one.
  test('benchmarks', micro_bench, args: ['--benchmark_min_time=0.001', '--benchmark_filter=-store_lifecycle'],
    timeout: 300)
endif

subdir('subject')

if benchmark_dep.found()
  test('bench', find_program('driver/main.py'), args: ['--tiny', '--build', meson.project_build_root()],
    depends: [bench_fleet, bench_subject, micro_bench, pod_counter, sample_controller], suite: 'bench', timeout: 900)
endif
