service_sources += files(
  'cores.cpp',
  'descriptor.cpp',
  'doorbell.cpp',
  'mesh.cpp',
  'mpi.cpp',
  'network.cpp',
  'process_manager.cpp',
  'spawn/command.cpp',
  'spawn/link.cpp',
  'spawn/spawn.cpp',
  'survival/launcher.cpp',
  'survival/roll_call.cpp',
)
