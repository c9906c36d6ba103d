# What other builds need to use the installed Fortran module.

# Meson does not install modules by itself. They fit one compiler, so they go with the libraries.
fortran_module_files = []
foreach name : fortran_modules
  fortran_module_files += fortran_lib.full_path() + '.p' / name
endforeach
fortran_modules_copy = custom_target(
  'fortran-modules',
  output: fortran_modules,
  command: ['cp', fortran_module_files, '@OUTDIR@'],
  depends: fortran_lib,
  install: true,
  install_dir: get_option('libdir') / 'skipring/fortran',
  install_tag: 'devel',
)

pkg.generate(
  name: 'skipring-fortran',
  description: f'Skipring\'s Fortran module, for the compiler @fortran_summary@',
  libraries: ['-L${libdir}', '-lskipring-fortran'],
  requires: 'skipring',
  extra_cflags: '-I${fmoddir}',
  variables: {
    'fmoddir': '${libdir}/skipring/fortran',
    'mpifort': mpifort_path == '' ? fc.cmd_array()[-1] : mpifort_path,
  },
)
