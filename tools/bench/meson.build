# A case is a file in cases/: see bench.hpp.
bench_cases = files(
  'cases/flood.cpp',
  'cases/latency.cpp',
  'cases/proposals.cpp',
  'cases/scaling.cpp',
  'cases/token.cpp',
)
bench_deps = [skipring_dep]

# What is not timed is built without optimisation, which halves the time to compile it.
bench_text_lib = static_library(
  'bench-text',
  'flags.cpp',
  'json.cpp',
  'render.cpp',
  cpp_args: '-DSKIPRING_MPIEXEC="@0@"'.format(mpiexec.full_path()),
  dependencies: [cli11_dep, json_dep],
  override_options: ['optimization=0'],
)
skipring_bench = executable(
  'skipring-bench',
  'bench.cpp',
  'main.cpp',
  'system.cpp',
  bench_cases,
  link_with: bench_text_lib,
  dependencies: bench_deps,
  install: true,
  install_rpath: tool_rpath,
)
