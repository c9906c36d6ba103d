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
