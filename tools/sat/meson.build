cadical_dep = cxx.find_library('cadical', has_headers: 'cadical.hpp', required: false)
libarchive_dep = dependency('libarchive', required: false)
if not cadical_dep.found() or not libarchive_dep.found()
  message('skipring-sat is left out: it needs libcadical-dev and libarchive-dev (Debian\'s names).')
  subdir_done()
endif

sat_dep = declare_dependency(
  link_with: static_library(
    'sat',
    'decompress.cpp',
    'dimacs.cpp',
    'formula.cpp',
    'portfolio.cpp',
    'solver.cpp',
    dependencies: [cadical_dep, libarchive_dep, skipring_dep, text_dep],
  ),
  include_directories: '..',
  dependencies: skipring_dep,
)
skipring_sat = executable(
  'skipring-sat',
  'main.cpp',
  # CLI11 compiles in half the time without optimisation.
  link_with: static_library(
    'sat-flags',
    'flags.cpp',
    dependencies: cli11_dep,
    override_options: ['optimization=0'],
  ),
  dependencies: sat_dep,
  install: true,
  install_rpath: tool_rpath,
)
