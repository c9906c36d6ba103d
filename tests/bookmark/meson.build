bookmark_test = executable(
  'bookmark-test',
  'drain_test.cpp',
  'random_test.cpp',
  'semantics_test.cpp',
  dependencies: [bookmark_dep, mpi_test_dep],
)
mpi_tests += [
  {'name': 'drain', 'exe': bookmark_test, 'ranks': [2], 'args': ['-ts=pair,random']},
  {'name': 'random traffic', 'exe': bookmark_test, 'ranks': [1, 4], 'args': ['-ts=random']},
]
