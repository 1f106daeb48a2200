e2e_sources = files(
  'chart_test.cpp',
  'children_test.cpp',
  'control_plane_test.cpp',
  'convergence_test.cpp',
  'crd_test.cpp',
  'credentials_test.cpp',
  'decodable_test.cpp',
  'discovery_test.cpp',
  'events_test.cpp',
  'real_cluster_test.cpp',
  'replicas_test.cpp',
  'shards_test.cpp',
  'shared_lease_test.cpp',
  'fake_server_test.cpp',
  'field_managers_test.cpp',
  'extract_test.cpp',
  'fleet_test.cpp',
  'informer_test.cpp',
  'installed_sample.cpp',
  'isolation_test.cpp',
  'main.cpp',
  'runtime_test.cpp',
  'samples_test.cpp',
  'status_test.cpp',
  'more_clients_test.cpp',
  'observe_test.cpp',
  'own_certificate_test.cpp',
  'webhooks_test.cpp',
  'yaml_test.cpp',
  'pod_streams_test.cpp',
  'refusals_test.cpp',
  'replacement_test.cpp',
  'restore_test.cpp',
  'rollout_status_test.cpp',
  'stage.cpp',
  'storage_migration_test.cpp',
  'traces_test.cpp',
  'transport_test.cpp',
  'updates_test.cpp',
  'upgrade_test.cpp',
)
e2e_dependencies = [test_support_dep, kubeloop_harness_dep]
# The programs that these tests find with program_path().
e2e_programs = [kget, kubeloop_command]
e2e_programs += [kwatch, pod_counter]
e2e_programs += executable('replica-operator', 'replica_operator.cpp',
  include_directories: '..', dependencies: kubeloop_dep)
e2e_programs += executable('troubled-operator', 'troubled_operator.cpp', dependencies: kubeloop_dep)
e2e_programs += [cron_sample, sample_controller, secret_mirror_sample, website_sample]
e2e_dependencies += declare_dependency(include_directories: sample_includes)

observed_operator = executable('observed-operator', 'observed_operator.cpp',
  dependencies: kubeloop_dep)
e2e_programs += observed_operator

if hiredis_dep.found()
  e2e_sources += files('process_kubelet.cpp', 'store_test.cpp')
  e2e_dependencies += hiredis_dep
  e2e_programs += store_sample
else
  warning('The Store sample is not tested on real Redis: that takes hiredis.')
endif

e2e_tests = executable('e2e-tests', e2e_sources, dependencies: e2e_dependencies)
test('e2e', e2e_tests, depends: e2e_programs, suite: 'control-plane', timeout: 3000, priority: 2)
test('promtool', find_program('../../tools/with-promtool'), args: [e2e_tests, '[promtool]'],
  depends: observed_operator, suite: 'control-plane', timeout: 600)
# The clients' tests once more, on the fallback protocol.
test('e2e-http1', e2e_tests, args: '[cache],[clients],[discovery],[extract]',
  env: {'DISABLE_HTTP2': '1'}, depends: e2e_programs, suite: 'control-plane', timeout: 1800)
