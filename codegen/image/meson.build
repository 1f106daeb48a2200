elf_sources = files('elf_file.cpp')
image_lib = static_library('image', elf_sources,
  'conda_packages.cpp',
  'contents.cpp',
  'debian_packages.cpp',
  'file_tree.cpp',
  'image_archive.cpp',
  'library_set.cpp',
  'system_root.cpp',
  'tar.cpp',
  include_directories: lib_private_includes,
  dependencies: [kubeloop_client_dep, fmt_dep, openssl_dep,
    # A project that has kubeloop as a subproject needs it only if it builds the command.
    dependency('libarchive', include_type: 'system', required: standalone)],
  build_by_default: false,
)
