unit_tests += {
  'name': 'solver and reader',
  'exe': executable('tsp-test', 'solver_test.cpp', dependencies: [unit_test_dep, tsp_logic_dep]),
  'suites': ['serial'],
}
mpi_tests += {
  'name': 'parallel search',
  'exe': executable('tsp-search-test', 'search_test.cpp', dependencies: [mpi_test_dep, tsp_search_dep]),
  'ranks': [1, 4],
}

demo = {'exe': skipring_demo, 'ranks': [4]}
job_tests += [
  demo + {
    'name': 'the demo solves a file',
    'args': files('data/rectangle.tsp'),
    'output': ['^Optimal tour length: 140$', '^Tour: 1 3 7 5 2 6 4 8$'],
  },
  demo + {
    'name': 'the demo names the line and the cause',
    'args': files('data/typo.tsp'),
    'status': 1,
    'output': ['typo.tsp: line 7: the coordinate "3O" is not a number$'],
    'no_output': ['Tour', 'BAD TERMINATION'],
  },
  demo + {
    'name': 'the demo shows its progress on the built-in map',
    'output': ['rank . found a tour', 'the shortest is between', '^Tour: 1( [0-9]+){99}$'],
    'suites': ['slow'],
  },
]
job_tests += [
  demo + {
    'name': 'the demo stops at a time limit, and draws its tour',
    'args': ['--time-limit', '0', '--svg', '/dev/stdout'],
    'output': ['stopped by the time limit', '^Best tour length: [0-9]+$', '^<polygon ', '^</svg>$'],
    'no_output': ['Optimal'],
  },
  demo + {
    'name': 'the demo names a bad time limit',
    'args': ['--time-limit', 'soon'],
    'status': 2,
    'output': ['needs a number of seconds, not "soon"'],
  },
  demo + {
    'name': 'the demo finds a bad path for the drawing before it searches',
    'args': ['--svg', '/dev/null/tour.svg'],
    'status': 1,
    'output': ['tour.svg: cannot write it'],
    'no_output': ['found a tour'],
  },
]

disturbed = {'exe': files('disturb-demo'), 'depends': [skipring_launch], 'suites': ['slow']}
job_tests += disturbed + {
  'name': 'Ctrl-C stops the demo with its best tour',
  'args': ['INT', skipring_demo, mpiexec.full_path()],
  'output': ['stopped by an interrupt', '^Tour: 1( [0-9]+){399}$'],
}
job_tests += {
  'name': 'the demo is killed outright, and goes on from its save on other ranks',
  'exe': files('resume-demo'),
  'args': [skipring_demo, mpiexec.full_path(), files('data/rectangle.tsp')],
  'output': [
    'has the WorkPool "search" with other roots',
    '^resumed from a save that had searched [1-9]',
    '^Optimal tour length: 76623$',
  ],
  'suites': ['slow'],
}
if mpi_survives
  job_tests += disturbed + {
    'name': 'the demo finds the optimum without its first rank',
    'args': ['KILL', skipring_demo, skipring_launch.full_path()],
    'output': ['rank 0 .* was killed', '^Optimal tour length: 76623$'],
  }
endif
