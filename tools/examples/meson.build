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
if with_fortran and fortran_mpi_dep.found()
  heat = executable(
    'heat',
    uses_fortran_module.process('heat.f90'),
    dependencies: [fortran_dep, fortran_mpi_dep],
    # It is not installed, and a static Skipring may need another libstdc++ than gfortran's.
    build_by_default: not is_static,
    kwargs: fortran_target,
  )
endif
