if not mpi_survives
  subdir_done()
endif

campaign_jobs = executable('campaign-jobs', 'jobs.cpp', dependencies: [scenario_dep, toolkit_dep])
trial = {'exe': campaign_jobs, 'launcher': skipring_launch, 'depends': [skipring_launch]}
job_tests += [
  {
    'name': 'jobs with random kills',
    'exe': files('campaign'),
    'args': [skipring_launch.full_path(), campaign_jobs, '0', '6'],
    'depends': [skipring_launch],
    'output': ['^6 jobs, 0 failed'],
  },
  trial + {
    'name': 'no sound rank falls when two die in a heavy flood',
    'args': ['flood', '14', '0', 'kill', '1', '4'],
    'ranks': [5],
    'output': ['having lost 2 of 5 processes$'],
    'timeout': 60,
  },
  trial + {
    'name': 'a stopped rank does not use up what the others send with',
    'args': ['flood', '1', '0', 'stop', '1'],
    'ranks': [3],
    'output': ['having lost 1 of 3 processes$'],
    'suites': ['slow'],
    'timeout': 60,
  },
]
