# One test, so that one cluster and one installed copy serve all its jobs.
job_tests += {
  'name': 'an installed demo under srun and sbatch',
  'exe': files('../../tools/slurm-cluster'),
  'args': [
    files('jobs'),
    meson.project_build_root(),
    get_option('prefix') / get_option('bindir'),
    mpi_flavour == 'openmpi' ? 'pmix' : 'pmi2',
    mpi_survives ? [launched['exe']] : [],
  ],
  'env': {
    'TEST_FINALIZE_HANGS': (mpi_survives and mpi_version.version_compare('<4.1')).to_string(),
    'OMPI_MCA_btl_tcp_if_include': 'lo',
  },
  # All that is installed.
  'depends': [skipring_demo, skipring_launch, skipring_sim, skipring_bench, rlo_lib, bookmark_lib],
  'output': ['^all jobs behaved$'],
  'suites': ['slow'],
  'timeout': 240,
}
