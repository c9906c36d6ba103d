if not is_variable('doctest_dep')
  doctest_dep = dependency('doctest', include_type: 'system')
endif

mpiexec_is_hydra = mpi_launcher_says.contains('HYDRA')
# Whether ranks outlive a death under skipring-launch. tests/launch checks that the library agrees.
mpi_survives = mpi_has_ulfm and mpi_launcher_says.contains('Open')
if mpiexec_is_hydra and mpi_version.version_compare('>=4') and mpi_version.version_compare('<5.1')
  mpich_says = run_command(fs.parent(mpiexec.full_path()) / 'mpichversion', check: true).stdout()
  if mpich_says.startswith('MPICH Version')
    mpi_survives = mpich_says.split('Device:')[1].split('\n')[0].contains('ucx')
  endif
endif
expect_job = find_program('expect-job')
skip_test = find_program('skip-test')

test_env = {
  # ThreadSanitizer crashes at start if UCX hooks the allocator.
  'UCX_MEM_EVENTS': 'no',
  # Open MPI: allow a container's root user, and more ranks than cores.
  'OMPI_ALLOW_RUN_AS_ROOT': '1',
  'OMPI_ALLOW_RUN_AS_ROOT_CONFIRM': '1',
  'OMPI_MCA_mpi_yield_when_idle': '1',
  # Its spawned processes and its fault tolerance use TCP, and there may be no other interface.
  'OMPI_MCA_btl_tcp_if_include': 'lo',
  'PRTE_MCA_rmaps_default_mapping_policy': ':oversubscribe',
  'PRTE_MCA_hwloc_default_binding_policy': 'none',
}

# Tests include "support/mpi.hpp" and so on.
test_include = include_directories('..')
doctest_headers_dep = declare_dependency(
  # This form of the assertions compiles several times faster.
  compile_args: '-DDOCTEST_CONFIG_SUPER_FAST_ASSERTS',
  include_directories: test_include,
  dependencies: [doctest_dep, threads_dep],
)

test_support_lib = static_library(
  'test-support',
  'doctest.cpp',
  'wait.cpp',
  dependencies: doctest_headers_dep,
)
test_mpi_lib = static_library(
  'test-mpi',
  'mpi.cpp',
  link_with: test_support_lib,
  dependencies: [doctest_headers_dep, mpi_dep],
)

# A main() for unit tests. Add logic_dep, internals_dep or skipring_dep beside each of these.
unit_test_dep = declare_dependency(
  link_with: [
    static_library('test-unit-main', 'unit_main.cpp', dependencies: doctest_headers_dep),
    test_support_lib,
  ],
  dependencies: doctest_headers_dep,
)

# The helpers of mpi.hpp and wait.hpp, for a program with a main() of its own.
mpi_helpers_dep = declare_dependency(
  link_with: [test_mpi_lib, test_support_lib],
  dependencies: [doctest_headers_dep, mpi_dep],
)

# A main() that starts MPI and runs every case on every rank.
mpi_test_dep = declare_dependency(
  link_with: static_library(
    'test-mpi-main',
    'mpi_main.cpp',
    include_directories: public_include,
    dependencies: mpi_helpers_dep,
  ),
  dependencies: mpi_helpers_dep,
)

# A main() that runs the one SCENARIO named by its first argument, and leaves MPI to it.
scenario_dep = declare_dependency(
  link_with: static_library('test-scenario', 'scenario.cpp', dependencies: mpi_helpers_dep),
  dependencies: mpi_helpers_dep,
)

# The harness must be able to fail.
harness_test = executable(
  'harness-test',
  'harness_test.cpp',
  dependencies: [mpi_test_dep, skipring_dep],
)
mpi_tests += {'name': 'helpers', 'exe': harness_test, 'ranks': [3], 'args': ['-ts=helpers']}
failing = {'exe': harness_test, 'ranks': [2], 'status': 'nonzero'}
job_tests += [
  failing + {
    'name': 'a failed check on one rank fails the job',
    'args': ['-tc=fails on rank 1'],
    'output': ['^\[1\] .*is NOT correct'],
  },
  failing + {
    'name': 'a stuck case is named',
    'args': ['-tc=hangs'],
    'output': ['^\[[01]\] stuck .* "hangs"'],
  },
  failing + {
    'name': 'a wrong world size fails',
    'args': ['-ts=helpers'],
    'env': {'TEST_WORLD_SIZE': '4'},
    'output': ['expected 4 ranks'],
  },
]
