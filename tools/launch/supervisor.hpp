#pragma once

#include "command_line.hpp"

namespace skipring::launch {

/// Runs mpiexec or srun with a parent before each program, follows the job to its end, leaves no
/// process behind, and returns the job's exit status.
int supervise(const CommandLine& line);

}  // namespace skipring::launch
