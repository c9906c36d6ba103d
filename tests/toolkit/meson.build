if not toolkit_dep.found()
  error('The tests need cereal: install libcereal-dev.')
endif

unit_tests += {
  'name': 'pack',
  'exe': executable('pack-test', 'pack_test.cpp', dependencies: [unit_test_dep, toolkit_dep]),
}

# Best, Stop and Exchange.

mpi_tests += {
  'name': 'objects',
  'exe': executable(
    'objects-test',
    'objects_test.cpp',
    dependencies: [mpi_test_dep, runtime_helpers_dep],
  ),
  'ranks': [1, 2, 6],
}
objects_job = {
  'exe': executable(
    'objects-scenarios',
    'objects_scenarios.cpp',
    dependencies: [scenario_dep, runtime_helpers_dep],
  ),
  'timeout': 60,
}
job_tests += [
  objects_job + {
    'name': 'objects outlast resizes',
    'args': ['objects_outlast_resizes'],
    'ranks': [6],
    'output': ['the last offer of a rank that left is here'],
  },
  objects_job + {
    'name': 'a rank leaves while its threads offer',
    'args': ['a_rank_leaves_amid_offers'],
    'ranks': [2],
    'output': ['all offers have ended'],
  },
  objects_job + {
    'name': 'a stall report names the rank that holds up a Best',
    'args': ['a_stall_names_the_silent_rank'],
    'ranks': [2],
    'output': ['the stall is reported'],
  },
  objects_job + {
    'name': 'a rank that joins and differs on an object',
    'args': ['a_joiner_differs'],
    'ranks': [3],
    'output': ['caught: .*"tour".*rank 2 .*maximize'],
  },
]
if mpi_survives
  foreach death : [['0', '0'], ['0', '2'], ['1', '0'], ['1', '3']]
    spares = death[0]
    victim = death[1]
    job_tests += objects_job + {
      'name': f'objects outlast the death of rank @victim@, with @spares@ spares',
      'args': ['objects_outlast_a_death', spares, victim],
      'ranks': [5],
      'launcher': skipring_launch,
      'depends': [skipring_launch],
      'output': ['4 ranks agree'],
    }
  endforeach
endif

# WorkPool.

mpi_tests += {
  'name': 'pool',
  'exe': executable(
    'pool-test',
    'pool_test.cpp',
    dependencies: [mpi_test_dep, runtime_helpers_dep, toolkit_dep],
  ),
  'ranks': [1, 2, 6],
}
pool_scenarios = executable(
  'pool-scenarios',
  'pool_scenarios.cpp',
  dependencies: [scenario_dep, toolkit_dep],
)
pool_job = {'exe': pool_scenarios, 'timeout': 60}
pool_resizes = pool_job + {
  'ranks': [5],
  'output': ['^rank 0 has the total', '^rank 1 has left', '^rank 4 has left'],
}
job_tests += pool_resizes + {
  'name': 'ranks join and leave a run',
  'args': ['resizes_in_a_run', 'mortal'],
}
if mpi_survives
  launched = {'launcher': skipring_launch, 'depends': [skipring_launch]}
  job_tests += [
    pool_resizes + launched + {
      'name': 'ranks join and leave a run that would survive deaths',
      'args': ['resizes_in_a_run', 'survive'],
    },
    pool_job + launched + {
      'name': 'a death inside a long job costs that job alone',
      'args': ['death_inside_a_long_job'],
      'ranks': [3],
      'output': ['^2 ranks ran 1 job again'],
    },
    pool_job + launched + {
      'name': 'a replacement leaves out the runs before its checkpoint',
      'args': ['runs_between_checkpoints'],
      'ranks': [4],
      'output': ['^rank 1 began at 3'],
    },
    pool_job + launched + {
      'name': 'a rank that dies with its keepers loses the run, and not the next',
      'args': ['too_many_deaths'],
      'ranks': [7],
      'output': ['"doomed": rank 1 has died together with'],
    },
    {
      'name': 'searches with random kills',
      'exe': files('pool-campaign'),
      'args': [skipring_launch.full_path(), pool_scenarios, '0', '8'],
      'depends': [skipring_launch],
      'output': ['^8 searches, 12 kills'],
    },
  ]
endif
