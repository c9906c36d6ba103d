bookmark_map = files('exports.map')
bookmark_lib = library(
  'skipring-bookmark',
  'c_interface.cpp',
  'communicators.cpp',
  'drain.cpp',
  'fortran.cpp',
  'intercept_communicators.cpp',
  'intercept_completion.cpp',
  'intercept_transfer.cpp',
  'intercept_uncovered.cpp',
  'layer.cpp',
  'mpi_support.cpp',
  'service.cpp',
  'snapshot.cpp',
  'snapshot_format.cpp',
  'transfer.cpp',
  # A shared Skipring does not export these.
  get_option('default_library') == 'static' ? [] : loader_sources,
  include_directories: private_include,
  dependencies: [skipring_dep, xxhash_dep, dependency('dl')],
  gnu_symbol_visibility: 'inlineshidden',
  link_args: cxx.get_supported_link_arguments(
    '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map',
  ),
  link_depends: bookmark_map,
  version: meson.project_version(),
  soversion: soversion,
  install: true,
  install_rpath: library_rpath,
)
bookmark_dep = declare_dependency(link_with: bookmark_lib, dependencies: skipring_dep)
meson.override_dependency('skipring-bookmark', bookmark_dep)

pkg.generate(
  name: 'skipring-bookmark',
  description: 'Drains the MPI messages of an application, for consistent checkpoints',
  libraries: ['-L${libdir}', '-lskipring-bookmark'],
  requires: 'skipring',
)
