service_sources += files(
  'boundary.cpp',
  'collectives.cpp',
  'options.cpp',
  'service.cpp',
  'step_agreement.cpp',
)
