# Each package of the model. All but meta.v1 have a header of one line under kubeloop/api.
api_groups = [
  'admission.v1', 'admissionregistration.v1', 'apiextensions.v1', 'apiregistration.v1', 'apps.v1',
  'authentication.v1', 'authorization.v1', 'autoscaling.v1', 'autoscaling.v2', 'batch.v1',
  'certificates.v1', 'coordination.v1', 'discovery.v1', 'events.v1', 'flowcontrol.v1',
  'networking.v1', 'node.v1', 'policy.v1', 'rbac.v1', 'resource.v1', 'scheduling.v1',
  'storage.v1',
]

installed_header = {
  'install': standalone,
  'install_dir': get_option('includedir') / 'kubeloop' / 'generated',
}
generated_headers = []
foreach package : ['meta.v1', 'core.v1'] + api_groups
  generated_headers += custom_target(input: api_model, output: package + '.hpp',
    command: [api_generator, '@INPUT@', '@OUTPUT@', 'header', package], kwargs: installed_header)
endforeach
generated_headers += custom_target(input: api_model, output: 'clientset.hpp',
  command: [api_generator, '@INPUT@', '@OUTPUT@', 'clientset'], kwargs: installed_header)
alias_target('generated-headers', generated_headers)
