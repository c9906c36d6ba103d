# One test, so that one cluster and one installed copy serve all its jobs.
job_tests += {
  'name': 'an installed demo under srun and sbatch',
  'exe': files('../../tools/slurm-cluster'),
  'args': [
    files('jobs'),
    meson.project_build_root(),
    get_option('prefix') / get_option('bindir'),
    mpi_flavour == 'openmpi' ? 'pmix' : 'pmi2',
    mpi_survives ? [launch_jobs] : [],
  ],
  'env': {
    'TEST_FINALIZE_HANGS': (mpi_survives and mpi_flavour == 'mpich' and mpi_version.version_compare('<4.1')).to_string(),
  },
  # All that is installed.
  'depends': [skipring_demo, skipring_launch, skipring_sim, skipring_bench, rlo_lib, bookmark_lib]
    + [get_variable('skipring_sat', []), get_variable('fortran_modules_copy', [])],
  'output': ['^all jobs behaved$'],
  'suites': ['slow'],
  'timeout': 240,
}

if mpi_survives and mpi_flavour == 'mpich'
  job_tests += {
    'name': 'jobs under srun outlive ranks and nodes',
    'exe': files('../../tools/slurm-cluster'),
    'args': [files('losses'), skipring_launch.full_path(), campaign_jobs, launch_jobs],
    'depends': [skipring_launch],
    # MPICH 5.0 sends unused heap with its addresses. Unless that is zero, Slurm finds them too long.
    'env': mpi_version.version_compare('>=5') ? {'MALLOC_PERTURB_': '0'} : {},
    'output': ['^all losses were survived$'],
    'suites': ['slow'],
    'timeout': 240,
  }
endif
