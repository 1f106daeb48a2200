runtime_sources += files(
  'chart.cpp',
  'chart_folder.cpp',
  'chart_templates.cpp',
  'chart_values.cpp',
  'choice.cpp',
  'conditions.cpp',
  'monitoring_templates.cpp',
  'template_writer.cpp',
)
