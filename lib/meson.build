private_include = include_directories('.')
pkg = import('pkgconfig')

# Installed files find the libraries from any prefix: `install_rpath` of a library and of a tool.
library_rpath = '$ORIGIN'
tool_rpath = get_option('prefix') / get_option('libdir')
if get_option('bindir') == 'bin'
  tool_rpath = '$ORIGIN/..' / get_option('libdir')
endif
# Before 1.0, each minor version has a binary interface of its own.
soversion = '0.' + meson.project_version().split('.')[1]
export_map = files('package/exports.map')
export_link_args = cxx.get_supported_link_arguments(
  '-Wl,--version-script=' + meson.current_source_dir() / 'package/exports.map',
)

# Each folder adds its files: to `logic_sources` if they do no I/O, else to `service_sources`.
logic_sources = files('error.cpp')
service_sources = []
subdir('topology')
subdir('wire')
subdir('protocol')
subdir('loader')
subdir('threads')
subdir('transport')
subdir('observe')
subdir('runtime')
subdir('api')
subdir('features')
subdir('c')

logic_lib = static_library(
  'skipring-logic',
  logic_sources,
  objects: avx2_lib.extract_all_objects(recursive: false),
  include_directories: [public_include, private_include],
  dependencies: [xxhash_dep, concurrentqueue_dep],
  gnu_symbol_visibility: 'inlineshidden',
  pic: true,
)
# The protocols alone, for the simulator and the unit tests.
logic_dep = declare_dependency(
  link_with: logic_lib,
  include_directories: [public_include, private_include],
  dependencies: threads_dep,
)

# A target of its own, so that a unity build does not spread its macros.
log_writer_lib = static_library(
  'skipring-log-writer',
  'observe/log_writer.cpp',
  # It calls the application's sink through a class of another name.
  cpp_args: cxx.get_supported_arguments('-fno-sanitize=vptr'),
  include_directories: [public_include, private_include],
  dependencies: spdlog_dep.partial_dependency(includes: true, compile_args: true),
  gnu_symbol_visibility: 'inlineshidden',
  pic: true,
)

# Else a prefetch for writing only reads the line. Processors without the instruction pass over it.
service_args = cxx.get_supported_arguments('-mprfchw')
if get_option('default_library') == 'static'
  service_args += '-DSKIPRING_STATIC_LIBRARY'
endif

skipring_lib = library(
  'skipring',
  service_sources,
  link_whole: logic_lib,
  objects: log_writer_lib.extract_all_objects(recursive: false),
  include_directories: [public_include, private_include],
  dependencies: [mpi_dep, threads_dep, dependency('dl'), concurrentqueue_dep, xxhash_dep],
  gnu_symbol_visibility: 'inlineshidden',
  cpp_args: service_args,
  link_args: export_link_args,
  link_depends: export_map,
  version: meson.project_version(),
  soversion: soversion,
  install: true,
)
skipring_dep = declare_dependency(
  link_with: skipring_lib,
  include_directories: public_include,
  dependencies: [mpi_dep, threads_dep],
)
meson.override_dependency('skipring', skipring_dep)

toolkit_dep = dependency('', required: false)
if cereal_dep.found()
  toolkit_dep = declare_dependency(dependencies: [skipring_dep, cereal_dep])
  meson.override_dependency('skipring-toolkit', toolkit_dep)
endif

# The library with its internals in reach, for the tests of single parts.
internals_dep = declare_dependency(
  link_with: static_library(
    'skipring-internals',
    objects: skipring_lib.extract_all_objects(recursive: true),
    build_by_default: false,
  ),
  include_directories: [public_include, private_include],
  dependencies: [logic_dep, mpi_dep, dependency('dl'), concurrentqueue_dep],
)

subdir('package')
subdir('rlo')
subdir('bookmark')
subdir('fortran')
if with_fortran
  subdir('package/fortran')
endif
