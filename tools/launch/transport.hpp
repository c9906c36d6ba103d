#pragma once

#include "command_line.hpp"

namespace skipring::launch {

/// That of the MPI which Skipring was built with. Conda rewrites this path in the installed
/// program, so the compiler must keep it in one piece, and not count on its length.
inline const char* const volatile default_mpiexec = SKIPRING_MPIEXEC;

/// Sets the variables that put MPI on a transport which outlives a death, if this MPI has one.
/// Any other MPI keeps its own, and the library refuses `survive_failures` there.
void choose_transport(const CommandLine& line);

}  // namespace skipring::launch
