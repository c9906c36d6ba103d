unit_tests += {
  'name': 'settings and log',
  'exe': executable(
    'settings-log-test',
    'log_test.cpp',
    'settings_test.cpp',
    cpp_args: '-DTUNING_MANUAL="@0@"'.format(meson.project_source_root() / 'docs/tuning.md'),
    dependencies: [unit_test_dep, internals_dep],
  ),
}

unit_tests += {
  'name': 'step rounds and trace writer',
  'exe': executable(
    'step-rounds-trace-writer-test',
    'step_rounds_test.cpp',
    'trace_writer_test.cpp',
    dependencies: [unit_test_dep, internals_dep],
  ),
}
mpi_tests += {
  'name': 'step agreement',
  'exe': executable(
    'step-agreement-test',
    'step_agreement_test.cpp',
    dependencies: [mpi_test_dep, skipring_dep],
  ),
  'ranks': [1, 2, 5],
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

step_views = {
  'exe': executable(
    'step-views-test',
    'step_views_test.cpp',
    dependencies: [scenario_dep, skipring_dep],
  ),
  'ranks': [3],
  'timeout': 60,
}
job_tests += step_views + {'name': 'a rank that joins can ask for a step', 'args': ['growth']}
if mpiexec_is_hydra and mpi_version.version_compare('<5')
  job_tests += step_views + {
    'name': 'a step is agreed on across a death',
    'args': ['death'],
    'launcher': skipring_launch,
    'depends': [skipring_launch],
  }
endif
