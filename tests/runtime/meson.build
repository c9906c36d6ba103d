unit_tests += {
  'name': 'settings',
  'exe': executable(
    'settings-test',
    'settings_test.cpp',
    cpp_args: '-DTUNING_MANUAL="@0@"'.format(meson.project_source_root() / 'docs/tuning.md'),
    dependencies: [unit_test_dep, internals_dep],
  ),
}

# The public interface on real MPI.

runtime_helpers_dep = declare_dependency(
  link_with: static_library(
    'runtime-test-helpers',
    'helpers.cpp',
    'log_capture.cpp',
    dependencies: [mpi_helpers_dep, skipring_dep, spdlog_dep],
  ),
  dependencies: [skipring_dep, spdlog_dep.partial_dependency(link_args: true, links: true)],
)

service_test = executable(
  'service-test',
  'callbacks_test.cpp',
  'endings_test.cpp',
  'messages_test.cpp',
  'misuse_test.cpp',
  'proposals_test.cpp',
  'scale_test.cpp',
  'tuning_test.cpp',
  dependencies: [mpi_test_dep, runtime_helpers_dep],
)

routed = {'exe': service_test, 'args': ['-ts=routed']}
mpi_tests += [
  routed + {'name': 'guarantees', 'ranks': [1, 2, 3, 5]},
  routed + {'name': 'guarantees', 'ranks': [8, 13], 'suites': ['slow']},
  {'name': 'details', 'exe': service_test, 'args': ['-ts=details'], 'ranks': [3]},
  {'name': 'routes', 'exe': service_test, 'args': ['-ts=routes'], 'ranks': [8]},
]
# Left to itself, the service goes direct up to four ranks and takes the skip ring beyond.
foreach route, ranks : {'skip_ring': 3, 'binomial': 6, 'direct': 5, 'node_relay': 5}
  mpi_tests += routed + {
    'name': 'guarantees on ' + route,
    'ranks': [ranks],
    'env': {'SKIPRING_ROUTE': route},
    'suites': ['slow'],
  }
endforeach
mpi_tests += [
  {
    'name': 'details on skip_ring',
    'exe': service_test,
    'args': ['-ts=details'],
    'ranks': [3],
    'env': {'SKIPRING_ROUTE': 'skip_ring'},
    'suites': ['slow'],
  },
  {
    'name': 'guarantees on uneven nodes',
    'exe': service_test,
    'args': ['-ts=routed,nodes'],
    'ranks': [6],
    'nodes': 'a:2,b:3,c:1',
  },
  routed + {
    'name': 'guarantees bound to cores',
    'ranks': [2],
    'flags': mpiexec_is_hydra ? ['-bind-to', 'core'] : ['--bind-to', 'core:overload-allowed'],
  },
]

foreach name, pattern : {
  'over 2 GiB': 'M1: 2^31*',
  '5000 services': '5000 services*',
  '10000 threads': '10000 short-lived*',
  'bounded memory': 'M4: a flood*',
  '100000 open proposals': 'P1: 100000*',
}
  mpi_tests += {
    'name': name,
    'exe': service_test,
    'args': ['-tc=' + pattern],
    'ranks': [2],
    'suites': ['slow'],
    'timeout': 220,
    'alone': name == '5000 services',
  }
endforeach

scenarios = executable(
  'scenarios',
  'process_scenarios.cpp',
  'replica.cpp',
  'view_scenarios.cpp',
  dependencies: [scenario_dep, runtime_helpers_dep],
)

# A name is a scenario's, unless `args` says otherwise.
process_jobs = {
  'mpi_not_running': {},
  'thread_level_too_low': {},
  'environment_inside_own_mpi': {},
  'static_services_outlive_finalize': {},
  'global_service_outlives_environment': {},
  'spdlog_shutdown': {'env': {'SKIPRING_LOG': 'debug'}, 'output': ['\[rank 0\]', '\[rank 1\]']},
  # Not for the sanitizers: in the child, all that the parent's threads own looks leaked.
  'forked_child_exits': {'suites': ['slow']},
  'signals_avoid_library_threads': {},
  'out_of_communicators': {},
  'exception_unwinds_environment': {'status': 'nonzero'},
  'abort_waits_for_its_reason': {'ranks': [1], 'status': 'nonzero', 'output': ['still there']},
  'failure_never_seen': {'status': 'nonzero', 'output': ['lost in a callback']},
  'failure_swallowed_by_callbacks': {'status': 'nonzero', 'output': ['never saw that']},
  'unwinding_after_another_ranks_failure': {},
  'no_memory_for_a_message': {'suites': ['slow']},
  'failure_seen_by_all': {},
  'the log is quiet by default': {
    'args': ['plain_use'],
    'output': ['threw nothing'],
    'no_output': ['\[rank'],
  },
  'an unknown variable is a warning': {
    'args': ['plain_use'],
    'env': {'SKIPRING_WINDOW': '1'},
    'output': ['SKIPRING_WINDOW', 'threw nothing'],
  },
  'a malformed variable is an error': {
    'args': ['plain_use'],
    'env': {'SKIPRING_ROUTE': 'scenic'},
    'output': ['threw invalid_argument.*SKIPRING_ROUTE'],
  },
  'many more ranks than cores': {
    'args': ['plain_use'],
    'ranks': [32],
    'output': ['threw nothing'],
    'suites': ['slow'],
  },
}
if mpi_flavour == 'openmpi'
  process_jobs += {
    'a variable that lowers the thread level is named': {
      'args': ['plain_use'],
      'env': {'OMPI_MPI_THREAD_LEVEL': '0'},
      'status': 'nonzero',
      'output': ['export OMPI_MPI_THREAD_LEVEL=3'],
    },
  }
endif
foreach name, job : process_jobs
  job_tests += {'name': name, 'exe': scenarios, 'args': [name], 'ranks': [2], 'timeout': 60} + job
endforeach

resize_jobs = {
  'unused_spares_exit': {'ranks': [4], 'output': ['agreed: members 0 1 of 2']},
  'resize_under_traffic': {'ranks': [12], 'output': ['agreed: members 0 1 2 3 4 5 6 7 of 8']},
  'concurrent_resizes': {'ranks': [9], 'output': ['agreed: members']},
  'closed_may_unwind_a_leaver': {'ranks': [2], 'output': ['continuation threw.*closed']},
  'leavers_hand_over': {'ranks': [4]},
}
if mpi_flavour == 'mpich' and mpi_version.version_compare('<4.1')
  resize_jobs += {'resize_beyond_spares': {'ranks': [3], 'output': ['agreed: members 0 1 2 of 3']}}
endif
foreach name, job : resize_jobs
  job_tests += {'name': name, 'exe': scenarios, 'args': [name], 'timeout': 60} + job
endforeach

# Processes, spares, deaths as PROCESS:MOMENT, and who is left in the end.
deaths = {
  'a rank dies': [5, 0, ['2:30'], '0 1 3 4 of 5'],
  'rank 0 dies': [4, 0, ['0:30'], '1 2 3 of 4'],
  'one of two dies': [2, 0, ['1:10'], '0 of 2'],
  'a rank dies at the start': [3, 0, ['1:start'], '0 2 of 3'],
  'a rank dies in its judge': [3, 0, ['2:judge'], '0 1 of 3'],
  'three die at once': [8, 0, ['0:40', '1:40', '4:40'], '2 3 5 6 7 of 8'],
  'a rank dies during a recovery': [6, 0, ['4:30', '0:view'], '1 2 3 5 of 6'],
  'a spare replaces rank 0': [6, 2, ['0:30'], '0 1 2 3 of 4'],
  'spares replace two at once': [7, 2, ['1:30', '2:30'], '0 1 2 3 4 of 5'],
  'the rank that saves the state dies': [6, 2, ['3:30', '0:save'], '0 1 2 3 of 4'],
  'a replacement dies in its turn': [5, 2, ['1:20', '3:load'], '0 1 2 of 3'],
  'more die than there are spares': [6, 1, ['1:20', '3:90'], '0 1 2 4 of 5'],
}
survival_jobs = {
  'death_ends_waits': {'ranks': [7], 'output': ['ended with members 2 4 6$']},
  'only_leavers_survive': {'ranks': [3], 'status': 'nonzero', 'output': ['got rank_lost']},
  'the last stayer dies during hand_over': {
    'args': ['only_leavers_survive', 'linger'],
    'ranks': [3],
    'status': 'nonzero',
    'output': ['got rank_lost'],
  },
  'death_during_hand_over': {'ranks': [4], 'output': ['got the data']},
  'death_after_hand_over': {'ranks': [4], 'output': ['rank 0 saw the shrink', 'rank 3 saw the shrink']},
  'make_comm_without_a_dead_rank': {'ranks': [3], 'output': ['a communicator of 2']},
  'death_beside_a_plain_service': {'ranks': [3], 'status': 'nonzero'},
  'death_after_a_plain_service': {'ranks': [3], 'output': ['ended with members 0 2$']},
  'idle_spare_dies': {'ranks': [6], 'output': ['agreed: members 0 1 2 3 of 4']},
  'death_during_resize': {'ranks': [6], 'output': ['agreed: members 0 1 2 3 4 of 5']},
  'slow_ranks_are_not_suspected': {'ranks': [3]},
  'stopped_then_resumed': {
    'ranks': [4],
    'output': ['agreed: members 0 1 3 of 4', 'the resumed rank got rank_lost'],
  },
  'unused spares exit from a job that could survive': {
    'args': ['unused_spares_exit', 'survive'],
    'ranks': [4],
    'output': ['agreed: members 0 1 of 2'],
  },
  'on a tie the half with the lowest rank goes on': {
    'args': ['split', '1', '3'],
    'ranks': [4],
    'output': ['went on with members 0 2$', 'rank 0 got nothing', 'rank 2 got nothing'],
    'suites': ['slow'],
  },
  'on a tie the other half is lost': {
    'args': ['split', '0', '3'],
    'ranks': [4],
    'status': 'nonzero',
    'output': ['rank 1 got rank_lost', 'rank 2 got rank_lost'],
    'suites': ['slow'],
  },
  'a minority is lost': {
    'args': ['split', '2', '3', '4'],
    'ranks': [5],
    'status': 'nonzero',
    'output': ['rank 0 got rank_lost', 'rank 1 got rank_lost'],
  },
}
foreach name, death : deaths
  survival_jobs += {
    name: {
      'args': ['deaths', death[1].to_string(), death[2]],
      'ranks': [death[0]],
      'output': ['agreed: members ' + death[3]],
      'suites': death[0] > 6 ? ['slow'] : [],
    },
  }
endforeach
if mpi_survives
  foreach name, job : survival_jobs
    job_tests += {
      'name': name,
      'exe': scenarios,
      'args': [name],
      'launcher': skipring_launch,
      'depends': [skipring_launch],
      'timeout': 60,
    } + job
  endforeach
endif

# Order, inboxes, handlers, gathers and memory.

delivery_test = executable(
  'delivery-test',
  'driving_test.cpp',
  'gather_test.cpp',
  'handlers_test.cpp',
  'inbox_test.cpp',
  'memory_test.cpp',
  'order_test.cpp',
  dependencies: [mpi_test_dep, runtime_helpers_dep],
)
delivery = {'name': 'delivery', 'exe': delivery_test, 'args': ['-ts=routed']}
mpi_tests += [
  delivery + {'ranks': [1]},
  delivery + {'ranks': [3], 'args': ['-ts=routed,details,driving']},
  delivery + {'name': 'delivery on skip_ring', 'ranks': [8], 'env': {'SKIPRING_ROUTE': 'skip_ring'}},
  delivery + {
    'name': 'delivery while waiters drive',
    'ranks': [3],
    'args': ['-ts=routed,details'],
    'env': {'SKIPRING_WAITERS_DRIVE': '1'},
  },
  delivery + {
    'name': 'delivery on uneven nodes',
    'ranks': [5],
    'nodes': 'a:2,b:3',
    'env': {'SKIPRING_ROUTE': 'node_relay'},
    'suites': ['slow'],
  },
]
foreach name, pattern : {
  'memory of a full inbox': 'the inbox limit*',
  'memory of kept messages': 'one kept message*',
  'memory of open proposals': 'an open proposal*',
  'memory beside a busy origin': 'an origin that*',
}
  mpi_tests += delivery + {'name': name, 'args': ['-tc=' + pattern], 'ranks': [2], 'suites': ['slow']}
endforeach

joining = {
  'exe': executable(
    'joining-scenarios',
    'joining_scenarios.cpp',
    dependencies: [scenario_dep, runtime_helpers_dep],
  ),
  'timeout': 60,
}
foreach name : ['messages_carry_their_epoch', 'gathers_across_resizes']
  job_tests += joining + {'name': name, 'args': [name], 'ranks': [3]}
endforeach
same_state = {'ranks': [4], 'output': ['the same state on 4 ranks']}
foreach threads : ['0', '3']
  job_tests += joining + same_state + {
    'name': f'state from handlers after a resize, with @threads@ threads',
    'args': ['handlers_state_after_a_resize', threads],
  }
endforeach
if mpi_survives
  joining += {'launcher': skipring_launch, 'depends': [skipring_launch]}
  foreach victim, threads : {'0': '1', '2': '3'}
    job_tests += joining + same_state + {
      'name': f'state from handlers on the replacement of rank @victim@',
      'args': ['handlers_state_on_a_replacement', victim, threads],
      'ranks': [5],
    }
  endforeach
  foreach victim, survivors : {'0': '1 2 3 4', '2': '0 1 3 4'}
    job_tests += joining + {
      'name': f'gathers across the death of rank @victim@',
      'args': ['gathers_across_a_death', victim],
      'ranks': [5],
      'output': [f'the same lists on @survivors@$'],
    }
  endforeach
  job_tests += joining + {
    'name': 'a replacement joins the open gather',
    'args': ['a_replacement_joins_the_open_gather'],
    'ranks': [4],
    'output': ['gathered from 0 3 2$'],
  }
endif
