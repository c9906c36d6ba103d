# The package `skipring`. Its module holds a copy of the library, so a wheel needs no other file.

python = import('python').find_installation(pure: false)
nanobind_query = run_command(
  python,
  '-c',
  'import nanobind, os; print(os.path.dirname(nanobind.__file__), end="")',
  check: false,
)
if nanobind_query.returncode() != 0
  error('-Dpython=enabled needs the package nanobind in ' + python.full_path())
endif
nanobind_dir = nanobind_query.stdout()
nanobind_dep = declare_dependency(
  compile_args: [
    '-isystem' + nanobind_dir / 'include',
    '-isystem' + nanobind_dir / 'ext/robin_map/include',
  ],
  dependencies: python.dependency().partial_dependency(compile_args: true, includes: true).as_system(),
)

nanobind_lib = static_library(
  'nanobind',
  nanobind_dir / 'src/nb_combined.cpp',
  cpp_args: ['-fno-strict-aliasing', '-w'],
  dependencies: nanobind_dep,
  gnu_symbol_visibility: 'hidden',
  override_options: ['unity=off'],
  pic: true,
)

subdir('skipring')

alias_target('python', native_module, package_copies, skipring_launch)
