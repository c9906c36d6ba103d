run_example = find_program('run-example')
example_runs = [
  {'name': 'first-answer', 'exe': first_answer, 'ranks': [1, 4]},
  {'name': 'checkpoint', 'exe': checkpoint_on_request, 'ranks': [3]},
]
if hdf5_dep.found()
  hdf5_check = executable('hdf5-check', 'hdf5_check.cpp', dependencies: [hdf5_dep, mpi_dep])
  example_runs += {'name': 'hdf5', 'exe': parallel_hdf5, 'args': [hdf5_check], 'ranks': [1, 3]}
else
  unit_tests += {'name': 'hdf5', 'exe': skip_test, 'args': ['no parallel HDF5 fits this MPI']}
endif
foreach run : example_runs
  job_tests += run + {'launcher': run_example, 'flags': [run['name'], mpiexec.full_path()]}
endforeach

job_tests += {
  'name': 'queens',
  'exe': queens,
  'args': ['11'],
  'ranks': [3],
  'output': ['^2680 solutions$'],
}
foreach tree, nodes : {'T1': '4130071', 'T3': '4112897'}
  if nettle_dep.found()
    job_tests += {
      'name': f'UTS @tree@ has its published size',
      'exe': uts,
      'args': [tree],
      'ranks': [4],
      'output': [f'^@nodes@ nodes'],
      'suites': ['slow'],
    }
  else
    unit_tests += {'name': 'UTS ' + tree, 'exe': skip_test, 'args': ['Nettle is not installed']}
  endif
endforeach
