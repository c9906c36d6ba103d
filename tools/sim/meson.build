sim_sources = files(
  'application.cpp',
  'audit.cpp',
  'collectives/player.cpp',
  'collectives/schedule.cpp',
  'collectives/script.cpp',
  'main.cpp',
  'message_ledger.cpp',
  'plan.cpp',
  'process.cpp',
  'proposal_ledger.cpp',
  'timed.cpp',
  'world.cpp',
)

skipring_sim = executable(
  'skipring-sim',
  sim_sources,
  dependencies: [logic_dep, cli11_dep],
  install: true,
)
