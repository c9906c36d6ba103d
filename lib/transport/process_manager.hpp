// The library's dealings with whatever started the job: mpiexec or srun. Any thread may call these.
#pragma once

#include <optional>
#include <string>

namespace skipring::transport {

/// Says so if the launcher started several processes, and MPI made each a world of its own. That
/// is no error, since task farms mean it. Only a process's first call can return something.
std::optional<std::string> take_launch_warning();

/// Waits, for a few seconds at most, until mpiexec has taken what this process has printed. After
/// an MPI_Abort, MPICH's drops whatever is still in the pipes.
void await_output_read();

/// Avoids the hang of MPICH 4.0's MPI_Finalize over TCP, if every rank of MPI_COMM_WORLD calls it
/// just before. Only a process's first call does something.
void prepare_finalize();
/// That, and MPI_Finalize.
void finalize_mpi();

}  // namespace skipring::transport
