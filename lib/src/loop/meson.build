lib_sources += files(
  'blocking.cpp',
  'children.cpp',
  'loop.cpp',
  'loop_thread.cpp',
  'manual_loop.cpp',
  'signal.cpp',
  'task_group.cpp',
  'timeout.cpp',
  'wakeup.cpp',
)
