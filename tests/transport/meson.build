mpi_tests += {
  'name': 'requests',
  'exe': executable(
    'requests-test',
    'requests_test.cpp',
    dependencies: [mpi_test_dep, runtime_helpers_dep],
    export_dynamic: true,
  ),
  'ranks': [3],
}

mpi_tests += {
  'name': 'mesh',
  'exe': executable('mesh-test', 'mesh_test.cpp', dependencies: [mpi_test_dep, internals_dep]),
  'ranks': [3],
}

mpi_tests += {
  'name': 'waking other nodes',
  'exe': executable('wake-test', 'wake_test.cpp', dependencies: [mpi_test_dep, internals_dep]),
  'ranks': [2],
  'nodes': 'a:1,b:1',
}

if mpiexec_is_hydra
  job_tests += {
    'name': 'guarantees over TCP between hosts',
    'exe': files('on-tcp-hosts'),
    'args': ['2,3,1', mpiexec.full_path(), service_test, '-ts=routed,nodes'],
    'output': ['Status: SUCCESS', 'sent [1-9][0-9]* MiB over TCP'],
    'suites': ['slow'],
  }
endif

resizing = {
  'exe': executable('resize-jobs', 'resize_jobs.cpp', dependencies: [scenario_dep, internals_dep]),
  'suites': ['spawn'],
  'ranks': [1],
}
# Without RxM, libfabric's TCP loses messages (docs/resizing.md). With fewer buffers it starts sooner.
over_rxm = {'FI_PROVIDER': 'tcp;ofi_rxm', 'FI_OFI_RXM_MSG_RX_SIZE': '128'}
if mpi_flavour == 'mpich' and mpi_version.version_compare('>=5')
  resizing += {'env': over_rxm + {'MPIR_CVAR_CH4_NETMOD': 'ofi'}}
  job_tests += resizing + {
    'name': 'a spawn warns of the provider that loses messages',
    'args': ['too_few_spares'],
    'ranks': [3],
    'env': {'MPIR_CVAR_CH4_NETMOD': 'ofi', 'FI_PROVIDER': 'tcp'},
    'output': ['rank 0.*FI_PROVIDER=tcp, libfabric can lose messages'],
  }
elif mpi_flavour == 'mpich'
  resizing += {'env': over_rxm}
endif

job_tests += [
  resizing + {
    'name': 'a busy table goes 2, 7, 3, 8 ranks from spares',
    'args': ['table_from_spares'],
    'ranks': [12],
    'output': ['^rows 12, departed 4$'],
  },
  resizing + {
    'name': 'a busy table goes 2, 7, 3, 8 ranks by spawning',
    'args': ['table_by_spawning'],
    'ranks': [2],
    'output': ['^rows 12, departed 4$'],
  },
  resizing + {
    'name': 'a spare and uneven groups, started in turn, come and go',
    'args': ['table_in_uneven_groups'],
    'ranks': [2],
    'output': ['^rows 7, departed 4$'],
  },
  resizing + {
    'name': 'a growth that cannot be had changes nothing',
    'args': ['too_few_spares'],
    'ranks': [3],
    'no_output': ['can lose messages'],
  },
  resizing + {
    'name': 'the replicated-table example',
    'exe': replicated_table,
    'args': ['--spares', '10'],
    'ranks': [12],
    'output': ['^3 ranks from write', '^8 of 8 ranks hold the same table'],
  },
  resizing + {'name': 'send windows narrow as a job grows', 'args': ['windows_follow_the_size']},
  resizing + {'name': 'one newcomer calls a growth off', 'args': ['refused_by_newcomer']},
  resizing + {'name': 'a newcomer that fails ends all', 'args': ['failure_of_a_newcomer']},
]

# The mpiexec of MPICH 4.2 mostly fails at the end of any job that has spawned on other hosts.
if not mpi_version.startswith('4.2')
  job_tests += resizing + {
    'name': 'groups get their command, hosts and ranks',
    'args': ['command_and_hosts'],
    'nodes': 'a:1',
  }
endif

spawn_env = resizing.get('env', {})

# MPICH 4.3 often crashes in MPI_Intercomm_merge over UCX's TCP.
if mpi_survives and not mpi_version.startswith('4.3')
  resizing += {'launcher': skipring_launch, 'depends': [skipring_launch]}
  resizing += {'env': {}}
  job_tests += [
    resizing + {
      'name': 'a slow spawn is no death, and a later one fills a gap',
      'args': ['growth_after_a_loss'],
      'ranks': [2],
      'output': ['lost 1 of 4'],
    },
    resizing + {
      'name': 'a death inside a spawn ends the job',
      'args': ['death_while_spawning'],
      'status': 'nonzero',
      'output': ['a spawned process .* killed by signal 9'],
    },
  ]
endif
