#include "transport.hpp"

#include "posix.hpp"
#include "transport/survival/support.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>

namespace skipring::launch {
namespace {

using transport::MpiLibrary;

// The launcher does not link MPI, which would slow the start of every rank. `--mpiexec` may name a
// wrapper with nothing beside it.
MpiLibrary mpi_of(const std::string& mpiexec) {
  MpiLibrary mpi;
  for (std::filesystem::path path : {mpiexec.c_str(), default_mpiexec}) {
    mpi = MpiLibrary::parse(output_of(path.replace_filename("mpichversion")));
    if (mpi.vendor != MpiLibrary::Vendor::other) break;
  }
  return mpi;
}

bool in_batch_job() {
  constexpr std::array variables{"HYDRA_HOST_FILE", "SLURM_NODELIST", "PBS_NODEFILE",   "LSB_HOSTS",
                                 "PE_HOSTFILE",     "LOADL_HOSTFILE", "COBALT_NODEFILE"};
  return std::any_of(variables.begin(), variables.end(), std::getenv);
}

}  // namespace

void choose_transport(const CommandLine& line) {
  const MpiLibrary mpi = mpi_of(line.mpiexec);
  const bool is_old = mpi.version < MpiLibrary::Version{4, 1};
  if (mpi.has_ucx() && !is_old)
    setenv("UCX_UNIFIED_MODE", "y", 0);  // spawning needs short addresses
  if (line.survive_anyway) setenv("SKIPRING_LAUNCH_SURVIVE_ANYWAY", "1", 1);
  if (!mpi.has_ucx() || (transport::obstacle_to_survival(mpi, "ucx") && !line.survive_anyway))
    return;

  // Over shared memory, a process that dies in mid-message stalls or crashes its peers.
  const std::string tcp = "tcp,self";
  if (const char* chosen = std::getenv("UCX_TLS"); chosen != nullptr && chosen != tcp) {
    say("using UCX_TLS=" + tcp + " instead of '" + chosen + "'; to insist, pass it with -genv");
  }
  setenv("UCX_TLS", tcp.c_str(), 1);
  setenv("MPIR_CVAR_CH4_NETMOD", "ucx", 1);
  // All but the old builds for UCX alone have shared memory of their own.
  if (!is_old || mpi.netmods.size() > 1) setenv("MPIR_CVAR_NOLOCAL", "1", 1);
  // The newer ones may come with UCX 1.20, which cannot connect through the loopback device.
  if (is_old && !line.names_hosts && !in_batch_job()) setenv("UCX_NET_DEVICES", "lo", 0);
}

}  // namespace skipring::launch
