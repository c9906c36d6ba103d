logic_sources += files(
  'best/entries.cpp',
  'collectives/attempt.cpp',
  'collectives/messages.cpp',
  'collectives/participant.cpp',
  'collectives/recovery.cpp',
  'collectives/reductions.cpp',
  'collectives/replay_log.cpp',
  'exchange/rounds.cpp',
  'exchange/shortlist.cpp',
  'gather/gather.cpp',
  'objects/declarations.cpp',
  'objects/envelope.cpp',
  'steps/polls.cpp',
)

service_sources += files(
  'best/binding/bests.cpp',
  'best/binding/objects.cpp',
  'bindings.cpp',
  'collectives/binding/collectives.cpp',
  'collectives/binding/driver.cpp',
  'exchange/binding/exchanges.cpp',
  'gather/binding/all_gather.cpp',
  'objects/binding/directory.cpp',
  'steps/binding/rounds.cpp',
  'steps/binding/step_agreement.cpp',
)
