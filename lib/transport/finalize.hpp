#pragma once

namespace skipring::transport {

/// Makes `hook` the first thing that MPI_Finalize does, and keeps the library loaded for it. Call
/// this once; the hook may run several times.
void call_at_finalize(void (*hook)());

}  // namespace skipring::transport
