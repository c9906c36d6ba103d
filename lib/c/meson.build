service_sources += files(
  'boundary.cpp',
  'collectives.cpp',
  'objects.cpp',
  'options.cpp',
  'pool.cpp',
  'service.cpp',
  'step_agreement.cpp',
)
