launch_logic_lib = static_library('launch-logic', 'command_line.cpp', 'job.cpp', 'report.cpp')
launch_logic_dep = declare_dependency(link_with: launch_logic_lib, include_directories: '..')

skipring_launch = executable(
  'skipring-launch',
  ['main.cpp', 'parent.cpp', 'posix.cpp', 'supervisor.cpp'],
  cpp_args: [
    '-DSKIPRING_MPIEXEC="@0@"'.format(mpiexec.full_path()),
    '-DSKIPRING_VERSION="@0@"'.format(meson.project_version()),
  ],
  # Only MPI's version is needed. Linking it would slow the start of every rank.
  dependencies: [launch_logic_dep, mpi_dep.partial_dependency(compile_args: true, includes: true)],
  install: true,
  install_rpath: tool_rpath,
)
