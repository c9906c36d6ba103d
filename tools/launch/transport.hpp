#pragma once

#include "command_line.hpp"

namespace skipring::launch {

/// Sets the variables that put MPI on a transport which outlives a death, if this MPI has one.
/// Any other MPI keeps its own, and the library refuses `survive_failures` there.
void choose_transport(const CommandLine& line);

}  // namespace skipring::launch
