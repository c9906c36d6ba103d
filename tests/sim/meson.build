# The seeds are fixed, so a failure here replays with the command that it prints.
if is_variable('skipring_sim')
  foreach name, args : {
    'protocols': ['--runs', '600'],
    'collectives': ['--mode', 'collectives', '--runs', '600'],
    'resizes': ['--mode', 'resizes', '--runs', '200'],
    'faults': ['--mode', 'faults', '--runs', '400'],
    'protocols at 100 ranks': ['--ranks', '100', '--runs', '4'],
  }
    job_tests += {'name': name, 'exe': skipring_sim, 'args': args, 'output': ['^[0-9]+ runs? passed']}
  endforeach
endif
