#pragma once

namespace skipring::transport {

/// Makes `hook` the first thing that MPI_Finalize does, and keeps the library loaded for it. Call
/// this once; the hook may run several times. On MPICH and under ULFM, MPI_Finalize does no
/// more if the hook returns false.
void call_at_finalize(bool (*hook)());

}  // namespace skipring::transport
