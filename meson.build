project(
  'skipring',
  'cpp',
  'c',
  version: '0.2.0',
  meson_version: '>=1.0.0',
  default_options: [
    'cpp_std=c++20',
    'c_std=c99',
    'buildtype=release',
    'b_ndebug=if-release',  # else nanobind checks for the GIL at each change of a reference count
    'warning_level=2',
  ],
)

fs = import('fs')
cc = meson.get_compiler('c')
cxx = meson.get_compiler('cpp')

subdir('lib/package/mpi')
subdir('lib/package/mpi/fortran')
# MPI's C++ bindings are unused here, and slow to compile.
add_project_arguments('-DMPICH_SKIP_MPICXX', '-DOMPI_SKIP_MPICXX', language: 'cpp')
if not cc.has_header_symbol('malloc.h', 'mallinfo2')
  # Before glibc 2.33. The same fields, but of type int.
  add_project_arguments('-Dmallinfo2=mallinfo', language: 'cpp')
endif
if get_option('b_sanitize') == 'thread'
  # ConcurrentQueue uses fences, which g++ warns that ThreadSanitizer does not model.
  add_project_arguments(cxx.get_supported_arguments('-Wno-tsan'), language: 'cpp')
endif

# Each library comes from the system if it is there, else from its wrap in subprojects/.
threads_dep = dependency('threads')
spdlog_dep = dependency('spdlog', include_type: 'system')
xxhash_dep = declare_dependency(
  compile_args: '-DXXH_INLINE_ALL=',
  dependencies: dependency('libxxhash').partial_dependency(includes: true, compile_args: true),
)

# Only programs that include <skipring/toolkit.hpp> need it. It has no pkg-config file.
if cxx.has_header('cereal/cereal.hpp') and get_option('wrap_mode') != 'forcefallback'
  cereal_dep = declare_dependency()
else
  cereal_dep = dependency('cereal', include_type: 'system', required: false, allow_fallback: true)
endif

subdir('lib/package/concurrentqueue')

public_include = include_directories('include')
subdir('lib')

with_tests = get_option('tests').enabled()
with_tools = get_option('tools').disable_auto_if(meson.is_subproject()).allowed()
if with_tests and not with_tools
  error('-Dtests=enabled needs the tools: add -Dtools=enabled.')
elif with_tests and not mpiexec.found()
  error('The tests start MPI jobs, and there is no mpiexec or srun: name one with -Dmpiexec=.')
endif

if with_tools
  cli11_dep = dependency('CLI11', include_type: 'system')
  json_dep = dependency('nlohmann_json', include_type: 'system')
  nettle_dep = dependency('nettle', include_type: 'system', required: false)  # SHA-1, for UTS
  # A distribution's parallel HDF5 is linked against that distribution's MPI, and fits no other.
  hdf5_dep = dependency(mpi_is_system ? 'hdf5-' + mpi_flavour : '', required: false)
  subdir('tools')
endif

with_python = get_option('python').enabled()
if with_python
  if not with_tools
    subdir('tools/launch')
  endif
  subdir('lib/python')
  subdir('tools/bench/python')
endif

if with_tests
  if cxx.has_header('doctest/doctest.h') and get_option('wrap_mode') != 'forcefallback'
    doctest_dep = declare_dependency()
  else
    doctest_dep = dependency('doctest', include_type: 'system')
  endif
  subdir('tests')
elif get_option('tests').auto() and with_tools and not meson.is_subproject()
  # Before Meson 1.7, `meson install` builds whatever a test needs. So they are not defined yet.
  test(
    'turn the tests on, and run them',
    find_program('tests/support/first-run'),
    args: meson.project_build_root(),
    timeout: 0,
    verbose: true,
  )
endif

summary(
  {
    'MPI': f'@mpi_flavour@ @mpi_version@',
    'compiler wrapper': mpicxx.full_path(),
    'launcher': mpiexec.found() ? mpiexec_path : 'none found',
    'cereal, for toolkit.hpp': cereal_dep.found(),
    'Fortran module': fortran_summary,
    'tools': with_tools,
    'Python': with_python,
    'tests': get_option('tests'),
  },
  bool_yn: true,
)
