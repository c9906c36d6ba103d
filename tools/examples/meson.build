subdir('kmeans')
halo_exchange = executable('halo-exchange', 'halo_exchange.cpp', dependencies: bookmark_dep)
first_answer = executable('first-answer', 'first_answer.cpp', dependencies: skipring_dep)
checkpoint_on_request = executable(
  'checkpoint-on-request',
  'checkpoint_on_request.cpp',
  dependencies: skipring_dep,
)
if hdf5_dep.found()
  parallel_hdf5 = executable(
    'parallel-hdf5',
    'parallel_hdf5.cpp',
    'shared_file.cpp',
    dependencies: [skipring_dep, hdf5_dep],
  )
endif
replicated_table = executable('replicated-table', 'replicated_table.cpp', dependencies: skipring_dep)
if toolkit_dep.found()
  hash_table = executable('hash-table', 'hash_table.cpp', dependencies: toolkit_dep)
  queens = executable('queens', 'queens.cpp', dependencies: toolkit_dep)
  if nettle_dep.found()
    uts = executable('uts', 'uts/uts.cpp', dependencies: [toolkit_dep, nettle_dep])
  endif
endif
