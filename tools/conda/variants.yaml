# Each may be overridden, as in `rattler-build build --variant mpi=openmpi`.
mpi: [mpich]
python: ['3.12']

# The package also runs on any later MPICH 4. Builds whose names do not start with h are empty:
# they stand for the system's own MPI.
mpich: ['4.2.* h*']
openmpi: ['5.* h*']

c_compiler_version: ['14']
cxx_compiler_version: ['14']
fortran_compiler_version: ['14']
c_stdlib: [sysroot]
c_stdlib_version: ['2.28']
