# What other builds need to use an installed Skipring: headers, pkg-config file and CMake package.

install_subdir(meson.project_source_root() / 'include/skipring', install_dir: get_option('includedir'))

is_static = get_option('default_library') == 'static'
pc_link_args = mpi_link_args + ['-pthread']
if not is_static and get_option('prefix') != '/usr'
  pc_link_args = ['-Wl,-rpath,${libdir}'] + pc_link_args
endif
# What a program must add when it links the static library, even a program in C.
static_link_args = ['-lstdc++', '-lm', '-ldl']

# Written out, because given the library target Meson would also list what only its build needs.
pkg.generate(
  name: 'skipring',
  description: 'Rootless broadcast and agreement for MPI programs',
  libraries: ['-L${libdir}', '-lskipring'] + pc_link_args + (is_static ? static_link_args : []),
  libraries_private: is_static ? [] : static_link_args,
  extra_cflags: mpi_include_args + mpi_compile_args + ['-pthread'],
  variables: {'mpicxx': mpicxx.full_path(), 'mpiexec': mpiexec_path},
)

pkg.generate(
  name: 'skipring-toolkit',
  description: 'Skipring\'s solver toolkit; it needs the headers of cereal',
  requires: 'skipring',
)

cmake_dir = get_option('libdir') / 'cmake/skipring'
cmake_values = {
  'VERSION': meson.project_version(),
  'CMAKE_DIR': get_option('prefix') / cmake_dir,
  'INCLUDE_DIR': get_option('prefix') / get_option('includedir'),
  'KIND': is_static ? 'STATIC' : 'SHARED',
  'MPI_IS_BUILT_IN': mpi_is_built_in ? 'TRUE' : 'FALSE',
  'MPICXX': mpicxx.full_path(),
  'MPICC': mpi_bindir / fs.name(mpicxx.full_path()).replace('mpicxx', 'mpicc'),
  'MPIFORT': mpifort_path,
  'MPIEXEC': mpiexec_path,
  'MPI_HEADER_DIR': mpi_header_dir,
}
foreach name : ['skipringConfig.cmake', 'skipringConfigVersion.cmake']
  configure_file(
    input: name + '.in',
    output: name,
    configuration: cmake_values,
    format: 'cmake@',
    install_dir: cmake_dir,
  )
endforeach
