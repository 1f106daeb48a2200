lib_sources += files(
  'apply_manifest.cpp',
  'discovery.cpp',
  'discovery_fetch.cpp',
  'discovery_file.cpp',
  'discovery_wire.cpp',
  'openapi.cpp',
  'rest_mapper.cpp',
  'server_resources.cpp',
)
lib_sources += files(
  'api_error.cpp',
  'framing.cpp',
  'reply_status.cpp',
  'resource_calls.cpp',
  'resource_requests.cpp',
  'rest_request.cpp',
  'rest_session.cpp',
  'retry_on_conflict.cpp',
  'scale_client.cpp',
  'table_client.cpp',
  'wait.cpp',
  'warnings.cpp',
  'wire.cpp',
  'wire_watch.cpp',
)
lib_sources += files('pod_channels.cpp', 'pod_exec.cpp', 'pod_logs.cpp', 'port_forward.cpp')
