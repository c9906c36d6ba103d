#pragma once

namespace skipring::transport {

/// Makes `hook` the first thing that MPI_Finalize does, and keeps the library loaded for it. Call
/// this once; the hook may run several times. If it `may_refuse`, MPI_Finalize does no more
/// when it returns false.
void call_at_finalize(bool (*hook)(), bool may_refuse);

}  // namespace skipring::transport
