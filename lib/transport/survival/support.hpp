// Which MPIs go on after a death. No I/O, and no MPI: skipring-launch uses it too.
#pragma once

#include "transport/mpi_library.hpp"

#include <optional>

namespace skipring::transport {

/// Why a death would take this MPI's other ranks with it, if it would. `netmod` is the one that the
/// job runs on; empty, it is the MPI's default.
std::optional<std::string> obstacle_to_survival(const MpiLibrary& mpi, std::string netmod);

}  // namespace skipring::transport
