if not with_fortran or not fortran_mpi_dep.found()
  unit_tests += {
    'name': 'Fortran',
    'exe': skip_test,
    'args': [with_fortran ? 'the compiler cannot read this MPI\'s mpi_f08' : fortran_summary],
  }
  subdir_done()
endif

fortran_test = {
  'exe': executable(
    'fortran-test',
    uses_fortran_module.process(
      'checks.f90',
      'contents_test.f90',
      'fatal_errors.f90',
      'features_test.f90',
      'main.f90',
      'service_test.f90',
    ),
    dependencies: [fortran_dep, fortran_mpi_dep],
    link_args: skipring_lib.full_path(),  # it also calls the C interface
    build_rpath: fs.parent(skipring_lib.full_path()),
    kwargs: fortran_target,
  ),
  'timeout': 60,
}
job_tests += fortran_test + {
  'name': 'the Fortran module',
  'ranks': [1, 3],
  'output': ['^all passed'],
}

foreach error, text : {
  'type': 'cannot read real\(4\) from rank 0 into integer\(4\)',
  'judge': 'cannot read character\(4\) from rank 1 into integer\(4\)',
  'print': 'this skipring_best has not been set up',
  'error-stop': 'ERROR STOP 3',
  'thread-level': 'MPI_THREAD_MULTIPLE',
  'no-mpi': 'MPI is not',
}
  job_tests += fortran_test + {
    'name': 'an error without stat ends the job, ' + error,
    'args': [error],
    'ranks': [2],
    'status': 'nonzero',
    'output': [text],
  }
endforeach

unit_tests += {
  'name': 'a Fortran program loads one MPI',
  'exe': files('one-mpi-test'),
  'args': [heat],
}

heat_cases = {
  'calm': 'the heat example agrees with a plate in one piece',
  'restarted': 'the heat example gives the same bits after a restart from disk',
}
if mpi_survives
  heat_cases += {'killed': 'the heat example gives the same bits after a death'}
endif
foreach case, name : heat_cases
  job_tests += {
    'name': name,
    'exe': files('heat-test'),
    'args': [case, skipring_launch.full_path(), heat],
    'depends': [skipring_launch],
  }
endforeach
