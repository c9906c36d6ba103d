executable(
  'arrays',
  'arrays.cpp',
  dependencies: [internals_dep.partial_dependency(links: true), mpi_dep, threads_dep],
  include_directories: public_include,
  build_by_default: false,
)
