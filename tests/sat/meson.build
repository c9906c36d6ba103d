if not is_variable('skipring_sat')
  unit_tests += {'name': 'sat', 'exe': skip_test, 'args': ['CaDiCaL or libarchive is missing']}
  subdir_done()
endif

sat_test = executable(
  'sat-test',
  'sat_test.cpp',
  dependencies: [mpi_test_dep, sat_dep, libarchive_dep],
)
mpi_tests += [
  {'name': 'reader and solver', 'exe': sat_test, 'args': ['-ts=alone'], 'ranks': [1]},
  {'name': 'portfolio', 'exe': sat_test, 'args': ['-ts=portfolio'], 'ranks': [3]},
]

sat = {'exe': skipring_sat, 'ranks': [3], 'no_output': ['BAD TERMINATION']}
pigeons = sat + {'launcher': find_program('pigeons')}
job_tests += [
  sat + {
    'name': 'a model has the status 10',
    # The format holds for standard output. Launchers and libraries may write to the other.
    'launcher': find_program('sh'),
    'flags': ['-c', 'exec "$@" 2>/dev/null', 'sh', mpiexec_path],
    'args': files('data/windows.cnf'),
    'status': 10,
    'output': ['^s SATISFIABLE$', '^v 1 -2 3 0$'],
    'no_output': ['^[^csv]'],
  },
  pigeons + {
    'name': 'no model has the status 20',
    'flags': ['6', mpiexec_path],
    'args': ['--no-sharing'],
    'status': 20,
    'output': ['^s UNSATISFIABLE$', '^c rank 2 exported 0 clauses'],
  },
  pigeons + {
    'name': 'the time limit has the status 0',
    'flags': ['16', mpiexec_path],
    'args': ['--time-limit', '0.2'],
    'output': ['^s UNKNOWN$'],
  },
  sat + {
    'name': 'a bad file has the status 1',
    'args': files('data/typo.cnf'),
    'status': 1,
    'output': ['typo.cnf: line 4: "O" is not a literal$'],
    'no_output': ['^s ', 'BAD TERMINATION'],
  },
  sat + {
    'name': 'a bad flag is named',
    'args': ['--time-limit', 'nan', '-'],
    'status': 1,
    'output': ['^--time-limit'],
  },
]
