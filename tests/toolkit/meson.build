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
