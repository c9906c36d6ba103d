mpi_tests += {
  'name': 'saves',
  'exe': executable(
    'saves-test',
    'saves_test.cpp',
    cpp_args: '-DSAMPLE_DIRECTORY="@0@"'.format(meson.current_source_dir() / 'version-1'),
    dependencies: [mpi_test_dep, runtime_helpers_dep, toolkit_dep],
  ),
  'ranks': [3],
}

saves_scenarios = executable(
  'saves-scenarios',
  'scenarios.cpp',
  dependencies: [scenario_dep, toolkit_dep],
)
job_tests += {
  'name': 'whole jobs killed at random',
  'exe': files('campaign'),
  'args': [mpiexec.full_path(), saves_scenarios, '1', '10'],
  'output': ['^10 kills'],
  'suites': ['slow'],
}
if mpi_survives
  job_tests += {
    'name': 'saves go on after the death of the first rank',
    'exe': files('after-a-death'),
    'args': [skipring_launch.full_path(), mpiexec.full_path(), saves_scenarios],
    'depends': [skipring_launch],
    'output': ['^stopped after a death', '^exact from round 2'],
  }
endif
