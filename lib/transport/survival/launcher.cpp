#include "transport/survival/launcher.hpp"

#include "transport/descriptor.hpp"
#include "transport/mpi.hpp"
#include "transport/survival/support.hpp"

#include <skipring/error.hpp>

#include <cstdlib>

namespace skipring::transport {
namespace {

int launcher_descriptor() {
  static const int descriptor = inherited_descriptor("SKIPRING_LAUNCH_FD", S_IFIFO);
  return descriptor;
}

}  // namespace

bool launched_to_survive() { return launcher_descriptor() >= 0; }

void require_survival() {
  const char* chosen = std::getenv("MPIR_CVAR_CH4_NETMOD");
  // Without the launcher, the netmod is of no account: the launcher would choose it.
  const char* netmod = !launched_to_survive() ? "ucx" : chosen != nullptr ? chosen : "";
  const auto obstacle = obstacle_to_survival(mpi_library(), netmod);
  if (obstacle && std::getenv("SKIPRING_LAUNCH_SURVIVE_ANYWAY") == nullptr) {
    throw Error(
        Errc::unsupported,
        "Options::survive_failures cannot be had, even under skipring-launch: " + *obstacle);
  }
  if (!launched_to_survive()) {
    throw Error(
        Errc::unsupported,
        "with Options::survive_failures, start the job with `skipring-launch -n N program`, "
        "through MPICH's own mpiexec (Hydra): otherwise one rank's death ends them all");
  }
  if (!obstacle && std::getenv("UCX_TLS") == nullptr) {
    throw Error(
        Errc::unsupported,
        "Options::survive_failures needs TCP, but UCX_TLS is not set: skipring-launch found "
        "no `mpichversion` of this MPI beside mpiexec, or a flag kept its variables back. "
        "Pass -genv UCX_TLS tcp,self -genv MPIR_CVAR_NOLOCAL 1");
  }
}

void tell_launcher(Standing standing) {
  switch (standing) {
    case Standing::survive:
      return write_line(launcher_descriptor(), "survive");
    case Standing::excluded:
      return write_line(launcher_descriptor(), "excluded");
    case Standing::left:
      return write_line(launcher_descriptor(), "left");
    case Standing::finished:
      return write_line(launcher_descriptor(), "finished");
  }
}

void tell_launcher_rank(int rank) {
  write_line(launcher_descriptor(), "rank " + std::to_string(rank));
}

Fragility::Fragility() { write_line(launcher_descriptor(), "fragile"); }
Fragility::~Fragility() { write_line(launcher_descriptor(), "sturdy"); }

}  // namespace skipring::transport
