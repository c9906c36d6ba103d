rlo_include = include_directories('include')
rlo_map = files('exports.map')
rlo_lib = library(
  'skipring-rlo',
  'engine.cpp',
  'pbuf.cpp',
  'rootless_ops.cpp',
  include_directories: rlo_include,
  dependencies: skipring_dep,
  gnu_symbol_visibility: 'inlineshidden',
  link_args: cxx.get_supported_link_arguments(
    '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map',
    '-Wl,-z,nodelete', # MPI keeps its callbacks
  ),
  link_depends: rlo_map,
  version: meson.project_version(),
  soversion: soversion,
  install: true,
  install_rpath: library_rpath,
)
rlo_dep = declare_dependency(
  link_with: rlo_lib,
  include_directories: rlo_include,
  dependencies: skipring_dep,
)
meson.override_dependency('skipring-rlo', rlo_dep)

# In a folder of its own, so that it hides no other rootless_ops.h from builds that do not ask.
install_headers('include/rootless_ops.h', 'include/rootless_pbuf.h', subdir: 'skipring-rlo')
pkg.generate(
  name: 'skipring-rlo',
  description: 'The interface of Rootless Operations (RLO), served by Skipring',
  subdirs: 'skipring-rlo',
  libraries: ['-L${libdir}', '-lskipring-rlo'],
  requires: 'skipring',
)
