logic_sources += files('mpi_library.cpp', 'survival/support.cpp', 'wake/address.cpp')

descriptor_source = files('descriptor.cpp')
service_sources += descriptor_source + files(
  'doorbell.cpp',
  'finalize.cpp',
  'mesh.cpp',
  'mpi.cpp',
  'network.cpp',
  'process_manager.cpp',
  'spawn/command.cpp',
  'spawn/link.cpp',
  'spawn/spawn.cpp',
  'survival/deaths.cpp',
  'survival/launcher.cpp',
  'survival/roll_call.cpp',
  'survival/throttle.cpp',
  'survival/ucx_sends.cpp',
  'survival/ulfm.cpp',
  'wake/socket.cpp',
  'wake/waker.cpp',
)
