unit_tests += {
  'name': 'step rounds',
  'exe': executable(
    'step-rounds-test',
    'step_rounds_test.cpp',
    dependencies: [unit_test_dep, internals_dep],
  ),
}

mpi_tests += {
  'name': 'step agreement',
  'exe': executable(
    'step-agreement-test',
    'step_agreement_test.cpp',
    dependencies: [mpi_test_dep, skipring_dep],
  ),
  'ranks': [1, 2, 5],
}

step_views = {
  'exe': executable(
    'step-views-test',
    'step_views_test.cpp',
    dependencies: [scenario_dep, skipring_dep],
  ),
  'ranks': [3],
  'timeout': 60,
}
job_tests += step_views + {'name': 'a rank that joins can ask for a step', 'args': ['growth']}
job_tests += step_views + {
  'name': 'waiting for a step runs the callbacks that a resize needs',
  'args': ['growth_without_callback_threads'],
}
if mpi_survives
  job_tests += step_views + {
    'name': 'a step is agreed on across a death',
    'args': ['death'],
    'launcher': skipring_launch,
    'depends': [skipring_launch],
  }
endif
