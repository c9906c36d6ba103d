# A case is a file in cases/: see bench.hpp.
bench_cases = files(
  'cases/best.cpp',
  'cases/bookmark.cpp',
  'cases/collectives.cpp',
  'cases/flood.cpp',
  'cases/flood_baselines.cpp',
  'cases/latency.cpp',
  'cases/memory.cpp',
  'cases/proposals.cpp',
  'cases/resize.cpp',
  'cases/rounds.cpp',
  'cases/scaling.cpp',
  'cases/scatter.cpp',
  'cases/steps.cpp',
  'cases/token.cpp',
)
# Not all of logic_dep: in a unity build, that would bring a second pool of buffers.
bench_cases += files('../../lib/topology/spawn_plan.cpp')
bench_deps = [skipring_dep, declare_dependency(include_directories: private_include)]
if toolkit_dep.found()
  bench_cases += files('cases/remote.cpp')
  bench_deps += toolkit_dep
endif
if toolkit_dep.found() and nettle_dep.found()
  bench_cases += files('cases/pool.cpp')
  bench_deps += nettle_dep
  tbb_dep = dependency('tbb', method: 'pkg-config', include_type: 'system', required: false)
  if tbb_dep.found()
    bench_deps += declare_dependency(compile_args: '-DSKIPRING_WITH_TBB', dependencies: tbb_dep)
  endif
endif

# What is not timed is built without optimisation, which halves the time to compile it.
bench_text_lib = static_library(
  'bench-text',
  'flags.cpp',
  'json.cpp',
  'render.cpp',
  cpp_args: '-DSKIPRING_MPIEXEC="@0@"'.format(mpiexec_path),
  dependencies: [cli11_dep, json_dep],
  override_options: ['optimization=0'],
)
bench_frame_lib = static_library(
  'bench-frame',
  'bench.cpp',
  'main.cpp',
  'system.cpp',
  link_with: bench_text_lib,
  dependencies: skipring_dep,
)
# The bookmark layer stands in for MPI's functions, so its case has a program to itself.
bench_twin = executable(
  'skipring-bench-bookmark',
  'cases/bookmark_layer.cpp',
  link_with: bench_frame_lib,
  dependencies: bookmark_dep,
  install: true,
  install_rpath: tool_rpath,
)
skipring_bench = executable(
  'skipring-bench',
  bench_cases,
  link_with: bench_frame_lib,
  link_depends: bench_twin,
  dependencies: bench_deps,
  install: true,
  install_rpath: tool_rpath,
)
