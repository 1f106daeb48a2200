unit_dependencies += zlib_dep
unit_sources += files(
  'transport_test.cpp',
)
