project('protozero', 'cpp', version: '1.8.1')

protozero_dep = declare_dependency(
  include_directories: include_directories('include', is_system: true))
