lib_sources += files(
)
lib_sources += files(
  'api_error.cpp',
  'framing.cpp',
  'reply_status.cpp',
  'resource_calls.cpp',
  'resource_requests.cpp',
  'rest_request.cpp',
  'rest_session.cpp',
  'warnings.cpp',
  'wire.cpp',
  'wire_watch.cpp',
)
