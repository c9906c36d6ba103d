project(
  'skipring',
  'cpp',
  'c',
  version: '0.1.0',
  meson_version: '>=1.0.0',
  default_options: ['cpp_std=c++20', 'c_std=c99', 'buildtype=release', 'warning_level=2'],
)

cxx = meson.get_compiler('cpp')

mpi_dep = dependency('mpich')
mpiexec = find_program('mpiexec.mpich', 'mpiexec')
threads_dep = dependency('threads')
spdlog_dep = dependency('spdlog', include_type: 'system')
xxhash_dep = dependency('libxxhash').partial_dependency(includes: true, compile_args: true)
concurrentqueue_dep = declare_dependency(compile_args: ['-isystem', '/usr/include/concurrentqueue'])

public_include = include_directories('include')

subdir('lib')
if get_option('tools').allowed()
  subdir('tools')
endif
if get_option('tests').allowed()
  subdir('tests')
endif
