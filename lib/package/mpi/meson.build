# Finds the MPI that the `mpi` option names. Header and library are those of its compiler wrapper,
# and the launcher is the one beside that wrapper, so all three belong together. Defines:
#
#   mpi_dep, mpi_flavour, mpi_version, mpi_is_system
#   mpicxx           the wrapper, which may be the C++ compiler itself
#   mpi_is_built_in  whether it is a compiler that does not tell its flags, like Cray's CC
#   mpiexec          the launcher; it may be srun, or not found
#   mpiexec_path     what an installed tool should run

mpi_choice = get_option('mpi')

foreach word : cxx.cmd_array()
  cxx_program = find_program(word)
  if fs.name(word) not in ['ccache', 'sccache']
    break
  endif
endforeach
cxx_has_mpi = cxx.links(
  '#include <mpi.h>\nint main() { return MPI_Init(nullptr, nullptr); }',
  name: 'MPI without flags',
)

if cxx_has_mpi and mpi_choice in ['auto', 'mpich', 'openmpi']
  mpi_wrappers = [cxx_program.full_path()]
elif mpi_choice == 'auto'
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
    'mpich and libmpich-dev), or give -Dmpi= its absolute install prefix or its mpicxx. Where the',
    'compilers bring MPI, as on a Cray, name them: CXX=CC CC=cc meson setup FOLDER',
  )
endif

mpi_query = run_command(mpicxx, '-show', check: false)
mpi_is_built_in = mpi_query.returncode() != 0
mpi_flags = mpi_is_built_in ? [] : mpi_query.stdout().replace('"', '').split()
if mpi_is_built_in and not (cxx_has_mpi and fs.is_samepath(mpicxx.full_path(), cxx_program.full_path()))
  error(
    f'-Dmpi=@mpi_choice@: `' + mpicxx.full_path() + ' -show` failed. If that wrapper does not tell',
    'its flags, make it the compiler of a new build folder: CXX=' + mpicxx.full_path(),
    'meson setup FOLDER\n' + mpi_query.stderr(),
  )
endif
mpi_compile_args = []
mpi_link_args = []
mpi_include_args = []
mpi_library_dirs = []
foreach word : mpi_flags
  if word.startswith('-I')
    mpi_include_args += word
  elif word.startswith('-D')
    mpi_compile_args += word
  elif word.startswith('-L')
    mpi_link_args += word
    mpi_library_dirs += word.substring(2)
    if not word.startswith('-L/usr/lib') or word.contains('mpi')
      mpi_link_args += '-Wl,-rpath,' + word.substring(2)
    endif
  elif word.startswith('-l') or word == '-Wl,--allow-shlib-undefined'
    mpi_link_args += word
  endif
endforeach

# The build names each library by its path. For Fortran, Meson puts the system's folders first on the
# command line, where -lmpi may be another MPI.
mpi_exact_link_args = []
foreach word : mpi_link_args
  foreach dir : mpi_library_dirs
    if word.startswith('-l') and fs.is_file(dir / 'lib' + word.substring(2) + '.so')
      word = dir / 'lib' + word.substring(2) + '.so'
    endif
  endforeach
  mpi_exact_link_args += word
endforeach
mpi_dep = declare_dependency(
  compile_args: mpi_include_args + mpi_compile_args,
  link_args: mpi_exact_link_args,
).as_system()

mpi_header_dir = ''
mpi_header_query = [mpi_include_args, '-M', '-x', 'c++', '-include', 'mpi.h', '/dev/null']
foreach word : run_command(cxx.cmd_array(), mpi_header_query, check: false).stdout().split()
  if mpi_header_dir == '' and word.endswith('/mpi.h')
    mpi_header_dir = fs.parent(word)
  endif
endforeach

mpi_version = cxx.get_define('MPICH_VERSION', prefix: '#include <mpi.h>', dependencies: mpi_dep)
mpi_version = mpi_version.strip('"')
mpi_flavour = mpi_version == '' ? 'other' : 'mpich'
if cxx.get_define('OPEN_MPI', prefix: '#include <mpi.h>', dependencies: mpi_dep) != ''
  mpi_flavour = 'openmpi'
  mpi_version = '.'.join(
    cxx.get_define('OMPI_MAJOR_VERSION', prefix: '#include <mpi.h>', dependencies: mpi_dep),
    cxx.get_define('OMPI_MINOR_VERSION', prefix: '#include <mpi.h>', dependencies: mpi_dep),
    cxx.get_define('OMPI_RELEASE_VERSION', prefix: '#include <mpi.h>', dependencies: mpi_dep),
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
mpi_is_system = mpi_bindir in ['/usr/bin', '/bin'] and not mpi_is_built_in
if not mpi_is_built_in
  mpicxx = find_program(mpi_bindir / 'mpicxx.' + mpi_flavour, mpicxx.full_path())
endif

if get_option('mpiexec') == 'auto'
  # An mpiexec from elsewhere may be another MPI's. But a compiler has no launcher beside it.
  mpiexec = find_program(
    mpi_is_built_in ? [] : [mpi_bindir / 'mpiexec.' + mpi_flavour, mpi_bindir / 'mpiexec'],
    'srun',
    mpi_is_built_in ? 'mpiexec' : [],
    required: false,
  )
else
  mpiexec = find_program(get_option('mpiexec'))
endif
mpiexec_path = mpiexec.found() ? mpiexec.full_path() : 'mpiexec'

mpi_launcher_says = mpiexec.found() ? run_command(mpiexec, '--version', check: false).stdout() : ''
if mpi_flavour == 'openmpi' and mpi_launcher_says.contains('HYDRA') \
    or mpi_flavour == 'mpich' and mpi_launcher_says.contains('Open')
  error(
    f'@mpiexec_path@ is not the launcher of @mpi_flavour@, which ' + mpicxx.full_path(),
    'compiles for. Name the right one with -Dmpiexec=, or give -Dmpi= a prefix with one MPI only.',
  )
endif
