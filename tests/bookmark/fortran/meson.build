# The layer under MPI's Fortran bindings, where there is a Fortran compiler that fits this MPI.
if not fortran_mpi_dep.found()
  subdir_done()
endif

fortran_calls = {}
fortran_libraries = []
fortran_paths = []
foreach name, define : {'use_mpi_f08': '-DF08', 'use_mpi': '-DF90', 'mpif_h': '-DF77'}
  fortran_calls += {
    name: shared_library(
      name,
      'calls.F90',
      fortran_args: [define, '-DNAME=' + name],
      dependencies: fortran_mpi_dep,
      # mpif.h is full of unused constants, and the Fortran compiler may have other sanitizers.
      override_options: [
        'warning_level=0',
        'werror=false',
        'b_sanitize=none',
        'b_lundef=false',
        'unity=off',
      ],
    ),
  }
  fortran_libraries += fortran_calls[name]
  fortran_paths += fortran_calls[name].full_path()
endforeach

fortran_host = executable(
  'fortran-host',
  'main.c',
  dependencies: [bookmark_dep, dependency('dl')],
  export_dynamic: true,
)
fortran_program = executable(
  'fortran-program',
  'main.c',
  c_args: '-DLINKED',
  # With link_with, Meson would put the system's folders, and so the system's MPI, first.
  link_args: fortran_paths,
  link_depends: fortran_libraries,
  build_rpath: meson.current_build_dir(),
  dependencies: [bookmark_dep, dependency('dl')],
  export_dynamic: true,
)

foreach name, library : fortran_calls
  job_tests += {'name': 'Fortran, ' + name, 'exe': fortran_program, 'ranks': [2], 'args': [name]}
endforeach
job_tests += {
  'name': 'a Fortran binding that is loaded too late is refused',
  'exe': fortran_host,
  'ranks': [2],
  'args': ['refused', fortran_calls['use_mpi_f08']],
  'output': ['rank 0 calls MPI through a Fortran binding that the layer does not cover.*LD_PRELOAD'],
}
if mpi_flavour == 'mpich'
  job_tests += {
    'name': 'a Fortran binding that calls the C functions may be loaded late',
    'exe': fortran_host,
    'ranks': [2],
    'args': ['use_mpi', fortran_calls['use_mpi']],
  }
endif
