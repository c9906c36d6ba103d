#pragma once

#include "command_line.hpp"

namespace skipring::launch {

/// mpiexec or srun, as it is to be run.
struct Starter {
  Words command;                 ///< up to the user's flags
  bool outlives_deaths = false;  ///< even those that the job does not survive
};

/// Chooses the way in which this MPI outlives a death, if it has one, and sets the variables for
/// it. On any other MPI the library refuses `survive_failures`.
Starter prepare_starter(const CommandLine& line);

}  // namespace skipring::launch
