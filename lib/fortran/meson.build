# The Fortran module. Defines with_fortran and fortran_summary; and if it is built, for a program:
# fortran_dep, the keyword arguments fortran_target, and uses_fortran_module for its sources.

fortran_obstacle = ''
if not has_fortran
  fortran_obstacle = fortran_option.disabled() ? 'turned off' : 'no compiler; name one with FC='
elif not fc.links(
  'interface\nsubroutine f() bind(c, name="MPI_Finalize")\nend\nend interface\ncall f()\nend',
  args: mpi_exact_link_args,
  name: 'MPI from Fortran',
)
  fortran_obstacle = 'the compiler cannot link this MPI; name another, such as FC=ftn on a Cray'
elif get_option('b_sanitize') != 'none' and cc.get_id() + cc.version() != fc.get_id() + fc.version()
  fortran_obstacle = 'the compiler has other sanitizers than the C compiler'
elif fortran_option.auto() and not (fc.get_id() == 'gcc' and fc.version().version_compare('>=12'))
  fortran_obstacle = 'the compiler is untested; try it with -Dfortran=enabled'
endif
with_fortran = fortran_obstacle == ''
fortran_summary = with_fortran ? fc.get_id() + ' ' + fc.version() : 'no: ' + fortran_obstacle
if not with_fortran
  if fortran_option.enabled()
    error('-Dfortran=enabled:', fortran_obstacle)
  endif
  subdir_done()
endif

# Each file has the module skipring_NAME, and uses only those before it.
fortran_parts = [
  'c_functions',
  'arguments',
  'errors',
  'handles',
  'layouts',
  'contents',
  'messages',
  'proposals',
  'mpi_environment',
  'services',
  'steps',
  'collective_calls',
  'bests',
  'stops',
]
fortran_expand = find_program('expand.py')
fortran_sources = files('skipring.f90')
fortran_modules = ['skipring.mod']
foreach part : fortran_parts
  fortran_sources += custom_target(
    input: part + '.f90',
    output: f'skipring_@part@.f90',
    command: [fortran_expand, '@INPUT@', '@OUTPUT@'],
  )
  fortran_modules += f'skipring_@part@.mod'
endforeach

# Callbacks run on other threads, so no local variable may be static.
fortran_flags = {'gcc': ['-std=f2018', '-frecursive'], 'intel': ['-auto'], 'intel-llvm': ['-auto']}
fortran_target = {
  'fortran_args': fortran_flags.get(fc.get_id(), []),
  'link_language': 'fortran',
  'override_options': ['unity=off', 'b_lto=false'],
}

# Shown a C++ library, Meson would put the system's folders first on the command line, and with them
# the system's MPI and libstdc++. So it gets only the path.
fortran_lib = library(
  'skipring-fortran',
  fortran_sources,
  'glue/calls.c',
  'glue/fields.c',
  'glue/slots.c',
  c_args: '-fvisibility=hidden',
  include_directories: public_include,
  dependencies: [mpi_dep, threads_dep],
  link_args: skipring_lib.full_path(),
  link_depends: skipring_lib,
  build_rpath: fs.parent(skipring_lib.full_path()),
  version: meson.project_version(),
  soversion: soversion,
  install: true,
  install_rpath: library_rpath,
  kwargs: fortran_target,
)
fortran_dep = declare_dependency(
  link_with: fortran_lib,
  dependencies: is_static ? skipring_dep : [],
)
meson.override_dependency('skipring-fortran', fortran_dep)

# Meson 1.0 does not recompile a source when another target's module changes. It does copy it anew.
uses_fortran_module = generator(
  find_program('cp'),
  arguments: ['@INPUT@', '@OUTPUT@'],
  output: '@PLAINNAME@',
  depends: fortran_lib,
)
