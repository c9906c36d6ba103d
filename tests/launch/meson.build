unit_tests += {
  'name': 'launcher logic',
  'exe': executable(
    'launch-logic-test',
    'logic_test.cpp',
    'mpi_library_test.cpp',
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

started = {
  'exe': executable('start-jobs', 'start_jobs.cpp', dependencies: [scenario_dep, internals_dep]),
  'timeout': 60,
}
alone = started + {
  'args': ['two_services_of_one'],
  'output': ['^world of 1$'],
  'no_output': ['works alone'],
}
job_tests += [
  started + {
    'name': 'advice on the thread level fits the MPI',
    'args': ['thread_level'],
    'ranks': [1],
  },
  started + {
    'name': 'PMI-1 is spoken to Slurm by an MPI that began so',
    'args': ['pmi', 'simple', 'yes'],
    'ranks': [2],
  },
  started + {
    'name': 'PMI-1 is not spoken after PMI-2',
    'args': ['pmi', 'pmi2/simple', 'no'],
    'ranks': [2],
  },
  alone + {
    'name': 'a lone process of a batch script is not warned',
    'env': {'SLURM_NTASKS': '4', 'TEST_WORLD_SIZE': '1'},
  },
  alone + {
    'name': 'a job of one inside a step of srun is not warned',
    'env': {'SLURM_STEP_NUM_TASKS': '4'},
    'ranks': [1],
  },
  alone + {
    'name': 'services of one rank in a larger world are not warned',
    'ranks': [2],
    'output': ['^world of 2$'],
  },
  alone + {
    'name': 'worlds of one under the mpiexec of another MPI are warned',
    'exe': files('with-foreign-mpiexec'),
    'args': [mpi_flavour, '-n', '2', started['exe'], 'two_services_of_one'],
    'env': {'TEST_WORLD_SIZE': '1'},
    # From 4.3 on, MPICH finds this out for itself.
    'status': mpi_flavour == 'mpich' and mpi_version.version_compare('>=4.3') ? 'nonzero' : 0,
    'output': ['warning.*the launcher started 2 processes|(unsupported|not compatible with) PMI'],
    'no_output': [],
  },
  started + {
    'name': 'survival is granted where it is tested, and refused elsewhere',
    'args': ['ask_to_survive'],
    'launcher': skipring_launch,
    'depends': [skipring_launch],
    'ranks': [2],
    'output': [mpi_survives ? '^granted$' : '^unsupported: .*use Open MPI 5, or MPICH'],
  },
]

if mpiexec_is_hydra
  job_tests += started + {
    'name': 'an MPICH without UCX runs the job, and does not promise survival',
    'args': ['ask_to_survive', files('ofi-only/mpichversion')],
    'launcher': skipring_launch,
    'depends': [skipring_launch],
    'flags': ['--mpiexec', files('ofi-only/mpiexec')],
    'env': {'TEST_MPIEXEC': mpiexec.full_path()},
    'ranks': [2],
    'output': ['^unsupported: .*MPICH 4.2.2 was built without UCX'],
  }
elif not mpi_survives
  subdir_done()
endif

launch_jobs = executable('launch-jobs', 'jobs.cpp', dependencies: [scenario_dep, internals_dep])
launched = {
  'exe': launch_jobs,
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
    'args': [skipring_launch, mpi_flavour],
    'timeout': 60,
  },
]

if not mpi_survives
  subdir_done()
endif

job_tests += [
  launched + {
    'name': 'survivors on two nodes finish without rank 0',
    'args': ['death'],
    'nodes': 'a:1,b:2',
    'env': mpi_version.version_compare('<4.1') ? {'UCX_NET_DEVICES': 'lo'} : {},
    'output': ['rank 0 .* killed by signal 9 \(SIGKILL\)', 'survivor 1', 'survivor 2'],
  },
  launched + {
    'name': 'survivors that do not finish fail the job',
    'args': ['death_and_no_finish'],
    'flags': mpiexec_is_hydra ? ['-l'] : [],
    'status': 137,
    'output': ['^skipring-launch: the job did not finish'],
  },
  launched + {
    'name': 'a crash is told from a kill',
    'args': ['crash'],
    'flags': ['--fail-on-crash'],
    'status': 134,
    'output': ['survivor 1', 'lost 1 of 3 processes; rank 0 .* CRASHED'],
  },
  launched + {
    'name': 'a rank that has ended is no death to the calls that others finish later',
    'args': ['late_call'],
    'output': ['^the sum is 3'],
  },
  launched + {
    'name': 'the ranks of a node are known as such',
    'args': ['nodes'],
    'nodes': 'a:1,b:2',
    'env': mpi_version.version_compare('<4.1') ? {'UCX_NET_DEVICES': 'lo'} : {},
    'output': ['^rank 0 is on node 0', '^rank 2 is on node 1'],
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
]
