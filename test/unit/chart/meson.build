unit_sources += files(
  'chart_folder_test.cpp',
  'chart_test.cpp',
  'template_writer_test.cpp',
)
