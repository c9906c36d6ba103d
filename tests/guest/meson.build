guest_scenarios = executable(
  'guest-scenarios',
  'duration_scenarios.cpp',
  'ending_scenarios.cpp',
  'optional_duration.cpp',
  'process_scenarios.cpp',
  dependencies: [scenario_dep, runtime_helpers_dep],
)

# A name is a scenario's, unless `args` says otherwise.
guest_jobs = {
  'durations_saturate': {},
  'child_of_a_callback_hears_signals': {},
  'callback_stack': {},
  'one_rank_cannot_construct': {'ranks': [3]},
  'new_process_cannot_construct': {'suites': ['spawn'], 'env': spawn_env},
  # Not for the sanitizers, whose own locks may be taken at a fork.
  'calls_in_a_forked_child': {'suites': ['slow']},
  'forked_child_returns_from_a_callback': {'output': ['must exec or _exit'], 'suites': ['slow']},
  'late_continuation_holds_the_service': {},
  'c_executor_ends_its_service': {},
  'exit_without_failure': {'ranks': [2], 'output': ['learnt 2'], 'no_output': ['learnt [01]']},
  'exit_with_only_an_environment': {'ranks': [2], 'status': 3},
}

# Where the service lives, who exits, with which status, and the job's status.
foreach case : [
  ['global', 'main', 3, 3],
  ['global', 'thread', 3, 3],
  ['global', 'judge', 0, 1],
  ['function', 'main', 3, 3],
  ['function', 'judge', 3, 3],
  ['function', 'executor', 3, 3],
  ['environment', 'main', 3, 3],
  ['guard', 'main', 3, 3],
  ['local', 'main', 3, 3],
]
  guest_jobs += {
    'exit(@2@) in @1@, with a service in @0@'.format(case[0], case[1], case[2]): {
      'args': ['one_rank_exits', case[0], case[1], case[2].to_string()],
      'ranks': [2],
      'status': case[3],
      'output': ['rank 1.*process exits'] + (case[0] == 'guard' ? [] : ['last words']),
    },
  }
endforeach

foreach who, status : {'main': 4, 'c': 5, 'callback': 1}
  guest_jobs += {
    'abort_job from ' + who: {
      'args': ['abort_job', who],
      'ranks': [2],
      'status': status,
      'output': ['rank 1.*no \{input\} %s'],
    },
  }
endforeach

guest_jobs += {
  'the exit inside MPI_Abort is left alone': {
    'args': ['mpi_abort'],
    'status': 6,
    'no_output': ['process exits'],
  },
}

foreach who : ['continuation', 'no_threads', 'pool', 'executor', 'nested', 'prepare']
  guest_jobs += {
    'a service is destroyed by its own callback, ' + who: {
      'args': ['destroyed_by_its_own', who],
      'status': 'nonzero',
      'output': ['destroyed its own service'],
    },
  }
endforeach

if mpi_survives
  guest_jobs += {
    'exit_is_a_death': {
      'ranks': [3],
      'launcher': skipring_launch,
      'depends': [skipring_launch],
      'output': ['rank 1 .* exited with status 3', 'the others went on'],
    },
  }
endif

foreach name, job : guest_jobs
  job_tests += {'name': name, 'exe': guest_scenarios, 'args': [name], 'ranks': [1], 'timeout': 60} + job
endforeach
