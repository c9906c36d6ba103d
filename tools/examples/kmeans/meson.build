libcsv_dep = cxx.find_library('csv', has_headers: 'csv.h', required: false)
if not libcsv_dep.found()
  message('The k-means example is left out: it needs libcsv (Debian: libcsv-dev).')
  subdir_done()
endif

kmeans_csv_dep = declare_dependency(
  link_with: static_library(
    'kmeans-csv',
    'csv.cpp',
    'rows.cpp',
    'units.cpp',
    dependencies: [libcsv_dep, text_dep],
  ),
  include_directories: '.',
)
kmeans_points = files('points.csv')
kmeans = executable(
  'kmeans',
  'kmeans.cpp',
  # CLI11 compiles in half the time without optimisation.
  link_with: static_library(
    'kmeans-flags',
    'flags.cpp',
    dependencies: cli11_dep,
    override_options: ['optimization=0'],
  ),
  dependencies: [skipring_dep, kmeans_csv_dep],
)
