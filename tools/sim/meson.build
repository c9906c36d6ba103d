sim_sources = files(
  'application.cpp',
  'audit.cpp',
  'collectives/player.cpp',
  'collectives/schedule.cpp',
  'collectives/script.cpp',
  'faults.cpp',
  'main.cpp',
  'message_ledger.cpp',
  'plan.cpp',
  'process.cpp',
  'process_views.cpp',
  'proposal_ledger.cpp',
  'timed.cpp',
  'view_ledger.cpp',
  'world.cpp',
)

skipring_sim = executable(
  'skipring-sim',
  sim_sources,
  dependencies: [logic_dep, cli11_dep],
  install: true,
)
