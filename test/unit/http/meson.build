unit_dependencies += dependency('zlib', include_type: 'system')
unit_sources += files(
  'http2_test.cpp',
  'proxy_test.cpp',
  'server_test.cpp',
  'tls_test.cpp',
  'transport_test.cpp',
  'web_socket_test.cpp',
  'wire_test.cpp',
)
