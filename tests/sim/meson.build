# The seeds are fixed, so a failure here replays with the command that it prints.
if is_variable('skipring_sim')
  passed = ['^[0-9]+ runs? passed']
  # Each mode has a short set for every build, and a longer one that goes on from it.
  runs_by_mode = {
    'protocols': [400, 2000],
    'resizes': [120, 800],
    'faults': [250, 1500],
    'collectives': [100, 500],
  }
  foreach mode : sim_features.keys()
    runs_by_mode += {mode: [60, 400]}
  endforeach
  runs_by_mode += {'pool': [300, 400], 'remote': [400, 1000], 'saves': [15, 100]}
  foreach mode, runs : runs_by_mode
    foreach part : [['', 1, runs[0], []], [', more seeds', runs[0] + 1, runs[1], ['slow']]]
      job_tests += {
        'name': mode + part[0],
        'exe': skipring_sim,
        'args': ['--mode', mode, '--seed', part[1].to_string(), '--runs', part[2].to_string()],
        'output': passed,
        'suites': ['serial'] + part[3],
      }
    endforeach
  endforeach

  # Rare schedules. A change to the order of events can make a seed miss its case.
  foreach name, run : {
    'two leaders suspect each other': ['remote', '50008044'],
    'two leaders suspect each other during a resize': ['faults', '50011867'],
    'three processes suspect each other in a ring': ['exchange', '50009675'],
    'an abort overtakes the commit of a shrink': ['remote', '50421108'],
    'a size comes back while prepare runs for another': ['collectives', '50453922'],
    'ranks stay closed after deaths call a shrink off': ['participants', '60402833'],
  }
    job_tests += {
      'name': name,
      'exe': skipring_sim,
      'args': ['--mode', run[0], '--seed', run[1]],
      'output': passed,
      'suites': ['serial'],
    }
  endforeach

  foreach name, args : {
    '100 ranks': ['--ranks', '100', '--runs', '3'],
    'a rank with 69 children': ['--ranks', '70', '--route', 'direct', '--runs', '3'],
    'faults at 40 ranks': ['--mode', 'faults', '--ranks', '40', '--runs', '3'],
    'state is kept only for origins heard from': ['--mode', 'scale', '--ranks', '256'],
    'no process hears from all in a change of view': ['--mode', 'views-scale', '--ranks', '512'],
    'a pool at 64 ranks': ['--mode', 'pool-scale', '--ranks', '64'],
    'an exchange among 256 ranks': ['--mode', 'exchange-scale', '--ranks', '256'],
    'superseded offers are dropped': ['--mode', 'best-scale', '--ranks', '64'],
    'timed': ['--mode', 'timed', '--ranks', '4'],
  }
    job_tests += {
      'name': name,
      'exe': skipring_sim,
      'args': args,
      'output': passed,
      'suites': ['serial', 'slow'],
    }
  endforeach

  unit_tests += {
    'name': 'parts',
    'exe': executable(
      'sim-test',
      'audit_test.cpp',
      'machine_test.cpp',
      '../../tools/sim/audit.cpp',
      '../../tools/sim/machine.cpp',
      '../../tools/sim/plan.cpp',
      dependencies: [unit_test_dep, logic_dep],
    ),
    'suites': ['serial'],
  }

  job_tests += {
    'name': 'a bad flag is named',
    'exe': skipring_sim,
    'args': ['--ranks', '0'],
    'status': 2,
    'output': ['^--ranks.* 0 '],
    'suites': ['serial'],
  }
endif
