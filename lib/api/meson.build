service_sources += files(
  'content.cpp',
  'embedding.cpp',
  'environment.cpp',
  'future.cpp',
  'inbox.cpp',
  'service.cpp',
)
