service_sources += files(
  'doorbell.cpp',
  'launcher.cpp',
  'mesh.cpp',
  'mpi.cpp',
  'network.cpp',
  'roll_call.cpp',
  'spawn.cpp',
  'spawn_command.cpp',
  'spawn_link.cpp',
)
