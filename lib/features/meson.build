logic_sources += files(
  'collectives/attempt.cpp',
  'collectives/messages.cpp',
  'collectives/participant.cpp',
  'collectives/recovery.cpp',
  'collectives/reductions.cpp',
  'collectives/replay_log.cpp',
  'gather/gather.cpp',
  'steps/polls.cpp',
)
