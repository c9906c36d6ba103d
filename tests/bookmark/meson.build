bookmark_test = executable(
  'bookmark-test',
  'c_interface_test.cpp',
  'counting_test.cpp',
  'drain_test.cpp',
  'random_test.cpp',
  'semantics_test.cpp',
  'service_test.cpp',
  dependencies: [bookmark_dep, mpi_test_dep],
)
mpi_tests += [
  {'name': 'drain', 'exe': bookmark_test, 'ranks': [2], 'args': ['-ts=pair,random']},
  {'name': 'random traffic', 'exe': bookmark_test, 'ranks': [1, 4], 'args': ['-ts=random']},
  {'name': 'over 2 GiB', 'exe': bookmark_test, 'args': ['-ts=huge'], 'suites': ['slow']},
]
job_tests += [
  {
    'name': 'a new job restores what another saved',
    'exe': files('restart-test')[0],
    'args': [mpiexec.full_path(), bookmark_test],
  },
  {
    'name': 'the halo exchange restarts bit for bit',
    'exe': files('halo-test')[0],
    'args': [mpiexec.full_path(), halo_exchange],
    'output': ['^restarted at step [0-9]+, and equal'],
  },
  {
    'name': 'its benchmark runs',
    'exe': skipring_bench,
    'args': ['--quick', 'bookmark'],
    'alone': true,
    'output': ['^ping-pong of 64 B through the bookmark layer +2 +[0-9.]+ us'],
    'suites': ['slow'],
  },
]

subdir('fortran')
