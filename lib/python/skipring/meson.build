native_module = python.extension_module(
  '_native',
  '../native/bridge.cpp',
  '../native/collectives.cpp',
  '../native/module.cpp',
  '../native/options.cpp',
  '../native/pool.cpp',
  '../native/results.cpp',
  '../native/service.cpp',
  '../native/toolkit.cpp',
  cpp_args: '-DSKIPRING_VERSION="@0@"'.format(meson.project_version()),
  dependencies: [internals_dep.partial_dependency(links: true), mpi_dep, threads_dep, nanobind_dep],
  include_directories: public_include,
  link_with: nanobind_lib,
  link_args: '-Wl,--exclude-libs,ALL',
  gnu_symbol_visibility: 'hidden',
  # Most of the time goes into the headers.
  override_options: ['unity=on', 'unity_size=1000'],
  subdir: 'skipring',
  install: true,
  install_tag: 'python-runtime',
)

package_files = [
  '__init__.py',
  '_collectives.py',
  '_errors.py',
  '_native.pyi',
  '_options.py',
  '_pool.py',
  '_process.py',
  '_records.py',
  '_results.py',
  '_service.py',
  '_toolkit.py',
  'py.typed',
]
python.install_sources(package_files, subdir: 'skipring')

# With these, the build folder's lib/python can be on PYTHONPATH.
package_copies = []
foreach name : package_files
  package_copies += fs.copyfile(name)
endforeach
