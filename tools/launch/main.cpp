// skipring-launch: starts an MPI job so that it can outlive the death of some of its ranks.
#include "command_line.hpp"
#include "parent.hpp"
#include "posix.hpp"
#include "supervisor.hpp"

#include <mpi.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <stdexcept>

namespace {

using namespace skipring::launch;

constexpr const char* usage =
    R"(Usage: skipring-launch -n N [mpiexec flags] [--] program [arguments]

Starts a job through mpiexec so that a service with survive_failures goes on when ranks die.

  -n N            the number of processes, spares included
  --mpiexec PATH  instead of )" SKIPRING_MPIEXEC R"(
  --              ends the flags; needed after one that the launcher does not know
  --help, --version

Other flags go to mpiexec. Each death is reported on standard error. The exit status is 0 only if
the job finished: its service shut down in agreement, and all who took part in that exited with 0.
)";

bool in_batch_job() {
  constexpr std::array variables{"HYDRA_HOST_FILE", "SLURM_NODELIST", "PBS_NODEFILE",   "LSB_HOSTS",
                                 "PE_HOSTFILE",     "LOADL_HOSTFILE", "COBALT_NODEFILE"};
  return std::any_of(variables.begin(), variables.end(), std::getenv);
}

// Over shared memory, a process that dies in mid-message stalls or crashes its peers.
void choose_transport(const CommandLine& line) {
  const std::string tcp = "tcp,self";
  if (const char* chosen = std::getenv("UCX_TLS"); chosen != nullptr && chosen != tcp) {
    say("using UCX_TLS=" + tcp + " instead of '" + chosen + "'; to insist, pass it with -genv");
  }
  setenv("UCX_TLS", tcp.c_str(), 1);
  if (!line.names_hosts && !in_batch_job()) setenv("UCX_NET_DEVICES", "lo", 0);
#if defined(MPICH_NUMVERSION) && MPICH_NUMVERSION >= 40100000
  setenv("MPIR_CVAR_CH4_NETMOD", "ucx", 1);
  setenv("MPIR_CVAR_NOLOCAL", "1", 1);  // these versions have shared memory of their own
  setenv("UCX_UNIFIED_MODE", "y", 0);   // short addresses, which spawning needs
#endif
}

int run(const Words& arguments) {
  if (arguments.size() > 2 && arguments[0] == "--parent") {
    return run_parent(arguments[1], {arguments.begin() + 2, arguments.end()});
  }
  CommandLine line = parse_command_line(arguments);
  if (line.help || line.version) {
    write_all(STDOUT_FILENO, line.help ? usage : "skipring-launch " SKIPRING_VERSION "\n");
    return 0;
  }
  if (line.mpiexec.empty()) line.mpiexec = SKIPRING_MPIEXEC;
  choose_transport(line);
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
