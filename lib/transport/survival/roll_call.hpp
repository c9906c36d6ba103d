#pragma once

#include "transport/mpi.hpp"

namespace skipring::transport {

/// Collective over `ranks`, but unlike MPI's collectives it can do without some. Returns whether
/// all turned up before `gives_up(calls)` was true; the first of them calls the roll.
bool call_roll(const Communicator& comm, const std::vector<int>& ranks, int tag,
               const std::function<bool(bool)>& gives_up);

}  // namespace skipring::transport
