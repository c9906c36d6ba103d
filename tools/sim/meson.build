# Each feature's mode, and its files. The test suite runs each of these modes.
sim_features = {
  'best': files('features/best.cpp'),
  'exchange': files('features/exchange.cpp'),
  'gather': files('features/gather.cpp'),
  'participants': files('features/participants.cpp'),
  'names': files('features/names.cpp'),
  'polls': files('features/polls.cpp'),
  'pool': files(
    'features/pool/scale.cpp',
    'features/pool/scenario.cpp',
    'features/pool/workers.cpp',
  ),
  'remote': files('features/remote/ledger.cpp', 'features/remote/scenario.cpp'),
  'saves': files('features/saves/ledger.cpp', 'features/saves/scenario.cpp'),
}

sim_sources = files(
  'application.cpp',
  'audit.cpp',
  'collectives/damage.cpp',
  'collectives/player.cpp',
  'collectives/schedule.cpp',
  'collectives/script.cpp',
  'faults.cpp',
  'features/objects_scale.cpp',
  'machine.cpp',
  'main.cpp',
  'message_ledger.cpp',
  'modes.cpp',
  'plan.cpp',
  'process.cpp',
  'process_handlers.cpp',
  'process_views.cpp',
  'proposal_ledger.cpp',
  'scenario.cpp',
  'timed.cpp',
  'view_ledger.cpp',
  'views_scale.cpp',
  'world.cpp',
)
foreach mode, sources : sim_features
  sim_sources += sources
endforeach

skipring_sim = executable(
  'skipring-sim',
  sim_sources,
  dependencies: [logic_dep, cli11_dep],
  install: true,
)
