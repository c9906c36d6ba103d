unit_tests += {
  'name': 'log and trace writer',
  'exe': executable(
    'log-trace-writer-test',
    'log_test.cpp',
    'trace_writer_test.cpp',
    dependencies: [unit_test_dep, internals_dep, spdlog_dep],
  ),
}

job_tests += {
  'name': 'trace',
  'exe': executable(
    'trace-test',
    'trace_test.cpp',
    dependencies: [mpi_test_dep, skipring_dep, json_dep],
  ),
  'ranks': [4],
  'output': [
    'missing/trace.json" \(SKIPRING_TRACE\) is left out: cannot open it: No such file',
    'pipe" \(SKIPRING_TRACE\) is left out: it is no regular file',
    'ends here: it has reached 20000 bytes',
  ],
}
