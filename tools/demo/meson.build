tsp_logic_dep = declare_dependency(
  link_with: static_library(
    'tsp-logic',
    'branch.cpp',
    'document.cpp',
    'instance.cpp',
    'svg.cpp',
    'tsplib.cpp',
    dependencies: text_dep,
  ),
  include_directories: '..',
)
tsp_search_dep = declare_dependency(
  link_with: static_library('tsp-search', 'monitor.cpp', 'search.cpp', dependencies: toolkit_dep),
  dependencies: [tsp_logic_dep, toolkit_dep],
)

skipring_demo = executable(
  'skipring-demo',
  'display.cpp',
  'main.cpp',
  dependencies: tsp_search_dep,
  install: true,
  install_rpath: tool_rpath,
)
