# Ten ranks make the tree two levels deep.
calls_test = executable('calls-test', 'calls_test.cpp', dependencies: [mpi_test_dep, skipring_dep])
mpi_tests += {'name': 'calls', 'exe': calls_test, 'ranks': [1, 3]}
mpi_tests += {
  'name': 'calls in a deeper tree',
  'exe': calls_test,
  'ranks': [10],
  'args': ['-tc=*same bits*,broadcast*,*mismatch*'],
  'suites': ['slow'],
}

if is_variable('kmeans')
  unit_tests += {
    'name': 'k-means input',
    'exe': executable('csv-test', 'csv_test.cpp', dependencies: [unit_test_dep, kmeans_csv_dep]),
  }
endif

recovery_test = executable(
  'recovery-test',
  'recovery_test.cpp',
  dependencies: [scenario_dep, skipring_dep],
)
job_tests += [
  {
    'name': 'calls go on while the size changes',
    'exe': recovery_test,
    'args': ['resize_under_way'],
    'ranks': [6],
    'output': ['^rank 0 finished', '^rank 3 left', '^rank 3 finished', '^rank 4 finished'],
  },
  {
    'name': 'without load_checkpoint, new ranks start at the next call',
    'exe': recovery_test,
    'args': ['resize_between_calls'],
    'ranks': [4],
    'output': ['^rank 0 finished', '^rank 3 finished'],
  },
]

if not mpi_survives
  subdir_done()
endif

# Each: its name, the processes, the scenario's arguments, and what the job must say.
foreach kill : [
  [
    'before any call, and before the first checkpoint',
    5,
    'plain 2 0@0:start 1@0:large',
    ['rank 0 resumes at 0', 'rank 1 resumes at 0', '^computed 0@0:start'],
  ],
  [
    'inside prepare, and after the last call',
    5,
    'local 2 thin 1@1:prepare 2@3:end',
    ['rank 1 resumes at 1', 'rank 2 resumes at 3'],
  ],
  ['inside a checkpoint', 4, 'local 1 1@1:inside', ['rank 1 resumes at 1']],
  [
    'three at once',
    8,
    'local 3 together 1@1:large 2@1:large 4@1:large',
    ['rank 1 resumes at 1', 'rank 2 resumes at 1', 'rank 4 resumes at 1'],
  ],
  [
    'a replacement in its turn, while it replays',
    5,
    'local 2 1@1:broadcast 3@1:large',
    ['rank 1 resumes at 1', 'finished in view 2'],
  ],
  [
    'the rank that serializes a lazy model',
    5,
    'lazy 2 1@1:large 0@1:serialize',
    ['rank 0 resumes at 1', 'rank 1 resumes at 1'],
  ],
  [
    'once a lazy model has changed, and after the last call',
    5,
    'lazy 2 1@1:checkpoint 2@3:end',
    ['rank 1 resumes at 2', 'rank 2 resumes at 3'],
  ],
]
  job_tests += {
    'name': 'killed, ' + kill[0],
    'exe': recovery_test,
    'launcher': skipring_launch,
    'depends': [skipring_launch],
    'ranks': [kill[1]],
    'args': ['train'] + kill[2].split(),
    'output': kill[3] + ['^rank 0 finished', '^rank 1 finished', '^rank 2 finished'],
    # A replay skips prepare. Only rank 0 is ever killed before the first call.
    'no_output': ['^computed [1-9]@0:start'],
    'timeout': 60,
  }
endforeach

foreach bytes : ['30000', '300000']
  job_tests += {
    'name': bytes + ' bytes from a rank that dies arrive whole or not at all',
    'exe': recovery_test,
    'launcher': skipring_launch,
    'depends': [skipring_launch],
    'ranks': [3],
    'args': ['large_from_the_dead', bytes],
    'output': ['^nothing false arrived'],
    'timeout': 60,
  }
endforeach

lost = {
  'exe': recovery_test,
  'launcher': skipring_launch,
  'depends': [skipring_launch],
  'status': 'nonzero',
  'no_output': ['^rank . finished', '^aborted'],
  'timeout': 60,
}
job_tests += [
  lost + {
    'name': 'more deaths than spares',
    'ranks': [4],
    'args': ['train', 'plain', '1', 'late', '1@1:small', '2@2:small'],
    'output': ['^rank_lost: rank 2 is lost and no spare.*process 0', '^rank_lost: rank 2 .*process 3'],
  },
  lost + {
    'name': 'more deaths than copies',
    'ranks': [7],
    'args': ['train', 'local', '3', 'together', '1@1:small', '2@1:small', '3@1:small'],
    'output': ['^rank_lost: rank 1.s local part of checkpoint 1 is lost'],
  },
  lost + {
    'name': 'a lazy model is left alone once Collectives is destroyed',
    'ranks': [3],
    'args': ['train', 'lazy', '1', 'forget', '1@3:end'],
    'output': ['^rank_lost: rank 1 needs lazy checkpoint 3'],
  },
  lost + {
    'name': 'a rank that was stopped and replaced takes no further part',
    'ranks': [4],
    'args': ['train', 'local', '1', 'stop'],
    'status': 0,
    'output': ['^rank 1 resumes at 1', '^rank 0 finished in view 1', '^rank_lost'],
    'no_output': ['finished in view 0'],
    'suites': ['slow'],
  },
]

if is_variable('kmeans')
  job_tests += {
    'name': 'k-means finds the same centres with and without deaths',
    'exe': files('same-centres'),
    'args': [skipring_launch.full_path(), kmeans.full_path(), kmeans_points],
    'depends': [skipring_launch, kmeans],
    'output': ['rank 0 .* killed', 'rank 2 .* killed', '^same centres'],
  }
endif
