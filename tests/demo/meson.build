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
