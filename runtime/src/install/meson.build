runtime_sources += files(
  'crds.cpp',
  'image_reference.cpp',
  'manifest_deployment.cpp',
  'manifest_roles.cpp',
  'manifest_webhooks.cpp',
  'manifests.cpp',
  'member_account.cpp',
  'user_roles.cpp',
  'webhook_configurations.cpp',
)
