service_sources += files(
  'doorbell.cpp',
  'launcher.cpp',
  'mesh.cpp',
  'mpi.cpp',
)
