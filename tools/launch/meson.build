launch_logic_lib = static_library('launch-logic', 'command_line.cpp', 'job.cpp', 'report.cpp')
# The library's logic does not link MPI, which would slow the start of every rank.
launch_logic_dep = declare_dependency(
  link_with: launch_logic_lib,
  include_directories: '..',
  dependencies: logic_dep,
)

mpi_has_ulfm = mpi_flavour == 'openmpi' and cxx.get_define(
  'OMPI_HAVE_MPI_EXT_FTMPI',
  prefix: '#include <mpi.h>\n#include <mpi-ext.h>',
  dependencies: mpi_dep,
) != ''

skipring_launch = executable(
  'skipring-launch',
  ['main.cpp', 'parent.cpp', 'posix.cpp', 'starter.cpp', 'supervisor.cpp', descriptor_source],
  cpp_args: [
    '-DSKIPRING_MPIEXEC="@0@"'.format(mpiexec_path),
    '-DSKIPRING_OPEN_MPI="@0@"'.format(mpi_flavour == 'openmpi' ? 'Open MPI v' + mpi_version : ''),
    '-DSKIPRING_HAS_ULFM=@0@'.format(mpi_has_ulfm),
    '-DSKIPRING_VERSION="@0@"'.format(meson.project_version()),
  ],
  dependencies: launch_logic_dep,
  install: true,
  install_rpath: tool_rpath,
  install_tag: 'bin',
)
