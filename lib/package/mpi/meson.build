# Finds the MPI that the `mpi` option names. Header and library are what its compiler wrapper
# reports, and the launcher is the one beside that wrapper, so all three belong together.
# Defines mpi_dep, mpiexec, mpicxx, mpi_flavour, mpi_version and mpi_is_system.

mpi_choice = get_option('mpi')
if mpi_choice == 'auto'
  mpi_wrappers = ['mpicxx', 'mpicxx.mpich', 'mpicxx.openmpi']
elif mpi_choice in ['mpich', 'openmpi']
  mpi_wrappers = ['mpicxx.' + mpi_choice, 'mpicxx']
elif fs.is_absolute(mpi_choice) and fs.is_dir(mpi_choice)
  mpi_wrappers = [mpi_choice / 'bin/mpicxx']
else
  mpi_wrappers = [mpi_choice]
endif
mpicxx = find_program(mpi_wrappers, required: false)
if not mpicxx.found()
  error(
    f'-Dmpi=@mpi_choice@: found no ' + ' or '.join(mpi_wrappers) + '. Install an MPI (on Debian,',
    'mpich and libmpich-dev), or give -Dmpi= its absolute install prefix or its mpicxx.',
  )
endif

mpi_query = run_command(mpicxx, '-show', check: false)
if mpi_query.returncode() != 0
  error(f'-Dmpi=@mpi_choice@: `' + mpicxx.full_path() + ' -show` failed:', mpi_query.stderr())
endif
mpi_compile_args = []
mpi_link_args = []
mpi_include_dirs = []
foreach word : mpi_query.stdout().replace('"', '').split()
  if word.startswith('-I')
    mpi_include_dirs += word.substring(2)
  elif word.startswith('-D')
    mpi_compile_args += word
  elif word.startswith('-L')
    mpi_link_args += word
    if not word.startswith('-L/usr/lib') or word.contains('mpi')
      mpi_link_args += '-Wl,-rpath,' + word.substring(2)
    endif
  elif word.startswith('-l') or word == '-Wl,--allow-shlib-undefined'
    mpi_link_args += word
  endif
endforeach
mpi_header_dir = ''
mpi_include_args = []
foreach dir : mpi_include_dirs
  mpi_include_args += '-I' + dir
  if mpi_header_dir == '' and fs.is_file(dir / 'mpi.h')
    mpi_header_dir = dir
  endif
endforeach
mpi_dep = declare_dependency(
  compile_args: mpi_include_args + mpi_compile_args,
  link_args: mpi_link_args,
).as_system()

mpi_version = cc.get_define('MPICH_VERSION', prefix: '#include <mpi.h>', dependencies: mpi_dep)
mpi_version = mpi_version.strip('"')
mpi_flavour = mpi_version == '' ? 'other' : 'mpich'
if cc.get_define('OPEN_MPI', prefix: '#include <mpi.h>', dependencies: mpi_dep) != ''
  mpi_flavour = 'openmpi'
  mpi_version = '.'.join(
    cc.get_define('OMPI_MAJOR_VERSION', prefix: '#include <mpi.h>', dependencies: mpi_dep),
    cc.get_define('OMPI_MINOR_VERSION', prefix: '#include <mpi.h>', dependencies: mpi_dep),
    cc.get_define('OMPI_RELEASE_VERSION', prefix: '#include <mpi.h>', dependencies: mpi_dep),
  )
endif
if mpi_choice in ['mpich', 'openmpi'] and mpi_choice != mpi_flavour
  error(
    f'-Dmpi=@mpi_choice@: ' + mpicxx.full_path() + f' is @mpi_flavour@.',
    'Give -Dmpi= the install prefix of the one you want.',
  )
endif

# Debian switches `mpicxx` and `mpiexec` between its MPIs separately; the suffixed names are fixed.
mpi_bindir = fs.parent(mpicxx.full_path())
mpi_is_system = mpi_bindir in ['/usr/bin', '/bin']
mpicxx = find_program(mpi_bindir / 'mpicxx.' + mpi_flavour, mpicxx.full_path())
mpiexec = find_program(mpi_bindir / 'mpiexec.' + mpi_flavour, mpi_bindir / 'mpiexec')
mpi_launcher_says = run_command(mpiexec, '--version', check: false).stdout()
if mpi_flavour == 'openmpi' and mpi_launcher_says.contains('HYDRA') \
    or mpi_flavour == 'mpich' and mpi_launcher_says.contains('Open')
  error(
    mpiexec.full_path() + f' is not the launcher of @mpi_flavour@, which ' + mpicxx.full_path(),
    'compiles for. Give -Dmpi= a prefix that holds one MPI only.',
  )
endif
