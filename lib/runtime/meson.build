service_sources += files(
  'thread.cpp',
)
