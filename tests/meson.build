# Each folder adds dictionaries to three lists, which the end of this file turns into tests.
#
#   unit_tests  a doctest program, run once
#   mpi_tests   a doctest program on `mpi_test_dep`, run under mpiexec at each of `ranks`
#   job_tests   any program, judged by the exit status and the output of the whole job
#
# Keys of all three:
#   name, exe   required
#   args        the program's arguments
#   env         a dictionary of environment variables
#   suites      suites beside the folder's name: 'slow' is left out of sanitizer builds, 'serial'
#               (one thread) of ThreadSanitizer's, and 'spawn' needs an MPI that can spawn
#   timeout     seconds (default 120)
#   alone       runs beside no other test: for ranks that spin in MPI, and so need a core each
#   depends     other targets that the test runs
# Keys of mpi_tests and job_tests:
#   ranks       a list of rank counts; a job test without it is run directly
#   flags       more flags for mpiexec
#   nodes       pretend nodes, such as 'a:2,b:3'; skipped where mpiexec cannot pretend
#   launcher    a program to run in place of mpiexec
# Keys of job_tests:
#   status      the exit status, or 'nonzero' (default 0); a hang always fails
#   output      extended regular expressions that must each match a line of the output
#   no_output   those that no line may match

unit_tests = []
mpi_tests = []
job_tests = []

areas = [
  'support',
  'topology',
  'wire',
  'protocol',
  'threads',
  'observe',
  'runtime',
  'features',
  'transport',
  'guest',
  'collectives',
  'toolkit',
  'saves',
  'remote',
  'c',
  'fortran',
  'rlo',
  'bookmark',
  'plugin',
  'tools',
  'sim',
  'demo',
  'sat',
  'bench',
  'launch',
  'campaign',
  'slurm',
  'examples',
  'packaging',
  'ci',
]

registered = []
foreach test_area : areas
  if import('fs').is_file(test_area / 'meson.build')
    subdir(test_area)
    registered += [[test_area, {'unit': unit_tests, 'mpi': mpi_tests, 'job': job_tests}]]
    unit_tests = []
    mpi_tests = []
    job_tests = []
  endif
endforeach

foreach entry : registered
  foreach kind, tests : entry[1]
    foreach t : tests
      limit = t.get('timeout', 120)

      checks = []
      if kind == 'job'
        checks += ['--status', '@0@'.format(t.get('status', 0)), '--limit', limit.to_string()]
        foreach pattern : t.get('output', [])
          checks += ['--output', pattern]
        endforeach
        foreach pattern : t.get('no_output', [])
          checks += ['--no-output', pattern]
        endforeach
        checks += '--'
      endif

      flags = t.get('flags', [])
      if 'nodes' in t
        flags += ['-launcher', 'fork', '-hosts', t['nodes']]
      endif

      foreach ranks : t.get('ranks', kind == 'mpi' ? [2] : [0])
        name = ranks == 0 ? t['name'] : '@0@ -n @1@'.format(t['name'], ranks)
        if 'nodes' in t and not mpiexec_is_hydra
          program = skip_test
          arguments = ['this mpiexec cannot pretend to have several nodes']
        elif ranks == 0
          program = kind == 'job' ? expect_job : t['exe']
          arguments = kind == 'job' ? [checks, t['exe'], t.get('args', [])] : t.get('args', [])
        else
          launcher = t.get('launcher', mpiexec)
          arguments = [flags, '-n', ranks.to_string(), t['exe'], t.get('args', [])]
          program = kind == 'job' ? expect_job : launcher
          if kind == 'job'
            arguments = [checks, launcher.full_path(), arguments]
          endif
        endif
        test(
          name,
          program,
          args: arguments,
          env: test_env + {'TEST_WORLD_SIZE': ranks.to_string()} + t.get('env', {}),
          suite: [entry[0]] + t.get('suites', []),
          depends: t.get('depends', []),
          is_parallel: not t.get('alone', false),
          timeout: limit + 15,
        )
      endforeach
    endforeach
  endforeach
endforeach
