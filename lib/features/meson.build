logic_sources += files(
  'collectives/attempt.cpp',
  'collectives/messages.cpp',
  'collectives/participant.cpp',
  'collectives/recovery.cpp',
  'collectives/reductions.cpp',
  'collectives/replay_log.cpp',
  'gather/gather.cpp',
  'objects/declarations.cpp',
  'objects/envelope.cpp',
  'steps/polls.cpp',
)

service_sources += files(
  'bindings.cpp',
  'collectives/binding/collectives.cpp',
  'collectives/binding/driver.cpp',
  'gather/binding/all_gather.cpp',
  'objects/binding/directory.cpp',
  'steps/binding/rounds.cpp',
  'steps/binding/step_agreement.cpp',
)
