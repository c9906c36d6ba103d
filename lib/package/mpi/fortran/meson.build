# Finds a Fortran compiler, and the Fortran bindings of the chosen MPI. Defines:
#
#   has_fortran      whether there is a compiler, and the `fortran` option allows it
#   fc               that compiler
#   mpifort_path     the wrapper beside mpicxx, or ''
#   fortran_mpi_dep  the bindings; not found if there are none that `fc` can read

mpifort_path = ''
foreach name : mpi_is_built_in ? [] : ['mpifort', 'mpifort.' + mpi_flavour]
  if fs.is_file(mpi_bindir / name)
    mpifort_path = mpi_bindir / name
  endif
endforeach
fortran_mpi_dep = dependency('', required: false)

fortran_option = get_option('fortran').disable_auto_if(meson.is_subproject())
has_fortran = add_languages('fortran', required: fortran_option, native: false)
if not has_fortran
  subdir_done()
endif
fc = meson.get_compiler('fortran')

# Not as system folders, where the compiler would not look for modules.
mpifort_include_args = []
mpifort_libraries = []
if mpifort_path != ''
  foreach word : run_command(mpifort_path, '-show', check: false).stdout().replace('"', '').split()
    if word.startswith('-I')
      mpifort_include_args += word
    elif word.startswith('-l')
      foreach dir : mpi_library_dirs
        if word.startswith('-l') and fs.is_file(dir / 'lib' + word.substring(2) + '.so')
          word = dir / 'lib' + word.substring(2) + '.so'
        endif
      endforeach
      mpifort_libraries += word
    endif
  endforeach
endif
mpifort_dep = declare_dependency(
  compile_args: mpifort_include_args,
  link_args: mpifort_libraries + mpi_exact_link_args,
)
if fc.links('use mpi_f08\ncall MPI_Init()\nend', dependencies: mpifort_dep, name: 'mpi_f08')
  fortran_mpi_dep = mpifort_dep
endif
