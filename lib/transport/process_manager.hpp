// The library's dealings with whatever started the job: mpiexec or srun. Any thread may call these.
#pragma once

namespace skipring::transport {

/// Waits, for a few seconds at most, until mpiexec has taken what this process has printed. After
/// an MPI_Abort, MPICH's drops whatever is still in the pipes.
void await_output_read();

/// MPI_Finalize, for a program in which every rank of MPI_COMM_WORLD ends through this call.
/// It avoids the hang of MPICH 4.0 over TCP.
void finalize_mpi();

}  // namespace skipring::transport
