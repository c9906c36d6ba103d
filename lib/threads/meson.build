service_sources += files(
  'callback_pool.cpp',
  'cores.cpp',
  'scheduling.cpp',
  'spin_lock.cpp',
  'spinner.cpp',
  'thread.cpp',
  'wait_check.cpp',
)
