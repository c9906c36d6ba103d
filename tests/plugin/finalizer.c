/* A library that the host loads after a plugin has started. */
#include <mpi.h>

int finalize(void) { return MPI_Finalize() == MPI_SUCCESS; }
