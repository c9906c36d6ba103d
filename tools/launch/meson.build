launch_logic_lib = static_library('launch-logic', 'command_line.cpp', 'job.cpp', 'report.cpp')
# The library's logic does not link MPI, which would slow the start of every rank.
launch_logic_dep = declare_dependency(
  link_with: launch_logic_lib,
  include_directories: '..',
  dependencies: logic_dep,
)

skipring_launch = executable(
  'skipring-launch',
  ['main.cpp', 'parent.cpp', 'posix.cpp', 'supervisor.cpp', 'transport.cpp', descriptor_source],
  cpp_args: [
    '-DSKIPRING_MPIEXEC="@0@"'.format(mpiexec_path),
    '-DSKIPRING_VERSION="@0@"'.format(meson.project_version()),
  ],
  dependencies: launch_logic_dep,
  install: true,
  install_rpath: tool_rpath,
  install_tag: 'bin',
)
