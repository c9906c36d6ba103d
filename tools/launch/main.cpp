// skipring-launch: starts an MPI job so that it can outlive the death of some of its ranks.
#include "command_line.hpp"
#include "parent.hpp"
#include "posix.hpp"
#include "supervisor.hpp"

#include <unistd.h>

#include <stdexcept>

namespace {

using namespace skipring::launch;

// Volatile like default_mpiexec in starter.cpp.
const char* const volatile usage =
    R"(Usage: skipring-launch -n N [mpiexec flags] [--] program [arguments]
       skipring-launch --via srun [-n N] [srun flags] [--] program [arguments]

Starts a job so that a service with survive_failures goes on when ranks die.

  -n N              the number of processes, spares included
  --via srun        through Slurm's srun, where an MPICH job outlives the loss of a node too
  --mpiexec PATH    instead of )" SKIPRING_MPIEXEC R"(, or of srun
  --fail-on-crash   fails a job that has finished without a rank which crashed
  --survive-anyway  allows survive_failures on an MPICH whose ranks may not outlive a death
  --                ends the flags; needed after one that the launcher does not know
  --help, --version

Other flags go to mpiexec or srun. Each death is reported on standard error. The exit status is 0
only if the job finished: its service shut down in agreement, and all who took part in that exited
with 0.
)";

int run(const Words& arguments) {
  if (arguments.size() > 2 && arguments[0] == "--parent") {
    return run_parent(arguments[1], {arguments.begin() + 2, arguments.end()});
  }
  const CommandLine line = parse_command_line(arguments);
  if (line.help || line.version) {
    write_all(STDOUT_FILENO, line.help ? usage : "skipring-launch " SKIPRING_VERSION "\n");
    return 0;
  }
  return supervise(line);
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return run({argv + 1, argv + argc});
  } catch (const std::invalid_argument& error) {
    say(std::string(error.what()) + " (see skipring-launch --help)");
    return 2;
  } catch (const std::exception& error) {
    say(error.what());
    return 1;
  }
}
