unit_tests += {
  'name': 'launcher logic',
  'exe': executable(
    'launch-logic-test',
    'logic_test.cpp',
    dependencies: [unit_test_dep, launch_logic_dep],
  ),
}

job_tests += {
  'name': 'a bad command line is explained',
  'exe': skipring_launch,
  'args': ['-n', 'many', 'true'],
  'status': 2,
  'output': ['-n is \'many\''],
}

if not mpiexec_is_hydra
  subdir_done()
endif

launched = {
  'exe': executable('launch-jobs', 'jobs.cpp', dependencies: [scenario_dep, internals_dep]),
  'launcher': skipring_launch,
  'depends': [skipring_launch],
  'ranks': [3],
  'timeout': 60,
}
job_tests += [
  launched + {'name': 'a plain job ends in silence', 'args': ['plain'], 'no_output': ['.']},
  launched + {
    'name': 'a death ends a job that did not ask to survive',
    'args': ['death_without_survival'],
    'status': 'nonzero',
    'output': ['rank 1 .* killed by signal 9'],
  },
  launched + {
    'name': 'survivors on two nodes finish without rank 0',
    'args': ['death'],
    'nodes': 'a:1,b:2',
    'env': {'UCX_NET_DEVICES': 'lo'},
    'output': ['rank 0 .* killed by signal 9 \(SIGKILL\)', 'survivor 1', 'survivor 2'],
  },
  launched + {
    'name': 'survivors that do not finish fail the job',
    'args': ['death_and_no_finish'],
    'flags': ['-l'],
    'status': 137,
    'output': ['^skipring-launch: the job did not finish'],
  },
  launched + {
    'name': 'a rank that stays stopped is ended',
    'args': ['stop'],
    'output': ['rank 0 .* stopped by', 'lost 1 of 3'],
  },
  launched + {
    'name': 'a rank that is lost inside the constructor ends the job',
    'args': ['silence_in_the_constructor'],
    'status': 'nonzero',
    'output': ['fell silent while the service was being constructed'],
  },
  launched + {
    'name': 'a death inside a later constructor ends the job',
    'args': ['death_in_a_later_constructor'],
    'status': 'nonzero',
  },
  launched + {
    'name': 'an excluded rank may die although it was spawning',
    'args': ['exclusion_while_fragile'],
    'output': ['lost 1 of 3'],
  },
  launched + {'name': 'MPI_Abort ends a surviving job', 'args': ['abort'], 'status': 'nonzero'},
  {
    'name': 'a missing program is named',
    'exe': skipring_launch,
    'args': ['-n', '1', './no-such-program'],
    'status': 'nonzero',
    'output': ['cannot start \'./no-such-program\''],
  },
  {
    'name': 'signals end the job and leave no process',
    'exe': files('signals-test'),
    'args': [skipring_launch],
    'timeout': 60,
  },
]
