// From 4.3 on, MPICH crashes in a send that UCX refuses, as UCX does once the peer's connection has
// broken: MPIDI_NM_mpi_isend() writes to the request, which is null then. No setting avoids that,
// and a peer can die between any check and the send. So the refusal is kept from MPICH, which takes
// the send for done, and is kept here for the sender.
#pragma once

#include "transport/mpi_library.hpp"

namespace skipring::transport::ucx_sends {

/// Whether this MPI has the fault, and holds a UCX of its own whose calls cannot be redirected.
bool cannot_be_guarded(const MpiLibrary& mpi);
/// Does nothing where there is no need. Any thread may call it, any number of times.
void guard(const MpiLibrary& mpi);
/// Whether UCX has refused a send of this thread since the last call.
bool take_refusal();

}  // namespace skipring::transport::ucx_sends
