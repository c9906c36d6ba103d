service_sources += files(
  'log.cpp',
  'settings.cpp',
  'thread.cpp',
)
