nghttp2_dep = dependency('libnghttp2', version: '>=1.47', include_type: 'system')
lib_dependencies += [nghttp2_dep, dependency('libisal', version: '>=2.30', include_type: 'system')]
lib_sources += files(
  'byte_stream.cpp',
  'connection_pool.cpp',
  'dialer.cpp',
  'endpoint.cpp',
  'gzip_body.cpp',
  'headers.cpp',
  'http1_connection.cpp',
  'http1_parser.cpp',
  'http1_wire.cpp',
  'http2_connection.cpp',
  'http2_session.cpp',
  'proxy_tunnel.cpp',
  'round_tripper.cpp',
  'served_connection.cpp',
  'server.cpp',
  'tcp.cpp',
  'tls_context.cpp',
  'tls_stream.cpp',
  'transport.cpp',
  'web_socket.cpp',
)
