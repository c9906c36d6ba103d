tsp_logic_dep = declare_dependency(
  link_with: static_library(
    'tsp-logic',
    'branch.cpp',
    'document.cpp',
    'instance.cpp',
    'tsplib.cpp',
    dependencies: text_dep,
  ),
  include_directories: '..',
)
tsp_search_dep = declare_dependency(
  link_with: static_library('tsp-search', 'search.cpp', dependencies: skipring_dep),
  dependencies: [tsp_logic_dep, skipring_dep],
)

skipring_demo = executable(
  'skipring-demo',
  'main.cpp',
  dependencies: tsp_search_dep,
  install: true,
  install_rpath: tool_rpath,
)
