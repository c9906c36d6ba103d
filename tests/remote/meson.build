remote_test = executable(
  'remote-test',
  'remote_test.cpp',
  dependencies: [mpi_test_dep, runtime_helpers_dep, toolkit_dep],
)
remote = {'name': 'guarantees', 'exe': remote_test}
mpi_tests += [
  remote + {'ranks': [1], 'args': ['-ts=any size']},
  remote + {'ranks': [3]},
  remote + {'ranks': [6], 'env': {'SKIPRING_ROUTE': 'skip_ring'}, 'suites': ['slow']},
]

remote_job = {
  'exe': executable(
    'remote-scenarios',
    'scenarios.cpp',
    dependencies: [scenario_dep, runtime_helpers_dep, toolkit_dep],
  ),
  'ranks': [4],
  'timeout': 60,
}
foreach name, line : {
  'state_after_a_resize': 'the same state on 4 ranks',
  'posts_to_a_rank_that_leaves': 'nothing was lost',
}
  job_tests += remote_job + {'name': name, 'args': [name], 'output': [line]}
endforeach
if mpi_survives
  remote_job += {'launcher': skipring_launch, 'depends': [skipring_launch]}
  foreach victim, spares : {'0': '0', '2': '1'}
    job_tests += remote_job + {
      'name': f'calls to rank @victim@, which dies, with @spares@ spares',
      'args': ['calls_to_a_rank_that_dies', victim, spares],
      'output': [f'lost: rank @victim@ died or left before it answered Remote "mortal"', 'went on'],
    }
    job_tests += remote_job + {
      'name': f'state from posts on the replacement of rank @victim@',
      'args': ['state_on_a_replacement', victim],
      'output': ['the same state on 3 ranks'],
    }
  endforeach
endif

job_tests += {
  'name': 'the hash table',
  'exe': hash_table,
  'ranks': [3],
  'output': ['rank 0 found 20000 of 20000', 'rank 2 found 20000 of 20000'],
}
