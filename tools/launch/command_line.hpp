// Splits the launcher's arguments into the flags of mpiexec or srun and the program. No option
// library can do this: the flags belong to those, and are passed on as they are.
#pragma once

#include <string>
#include <vector>

namespace skipring::launch {

using Words = std::vector<std::string>;

/// One program with its flags. As with mpiexec, a lone ":" separates several.
struct Part {
  Words flags;
  Words program;
};

/// What starts the processes.
enum class Via { mpiexec, srun };

const char* name_of(Via via);

struct CommandLine {
  bool help = false;
  bool version = false;
  Via via = Via::mpiexec;
  std::string mpiexec;       ///< empty: the one that the launcher was built with, or srun
  bool names_hosts = false;  ///< the job may span hosts
  bool labelled = false;     ///< each line of output begins with its rank
  bool survive_anyway = false;
  bool fail_on_crash = false;
  std::vector<Part> parts;
};

/// Throws std::invalid_argument with a message for the user.
CommandLine parse_command_line(const Words& arguments);

/// The arguments for mpiexec, with `parent` put before each program.
Words mpiexec_arguments(const CommandLine& line, const Words& parent);

}  // namespace skipring::launch
