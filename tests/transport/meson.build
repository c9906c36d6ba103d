mpi_tests += {
  'name': 'requests',
  'exe': executable(
    'requests-test',
    'requests_test.cpp',
    dependencies: [mpi_test_dep, runtime_helpers_dep],
    export_dynamic: true,
  ),
  'ranks': [3],
}

if mpiexec_is_hydra
  job_tests += {
    'name': 'guarantees over TCP between hosts',
    'exe': files('on-tcp-hosts'),
    'args': ['2,3,1', mpiexec.full_path(), service_test, '-ts=routed,nodes'],
    'output': ['Status: SUCCESS', 'sent [1-9][0-9]* MiB over TCP'],
    'suites': ['slow'],
  }
endif
