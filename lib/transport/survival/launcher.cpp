#include "transport/survival/launcher.hpp"

#include "loader/objects.hpp"
#include "transport/descriptor.hpp"
#include "transport/mpi.hpp"
#include "transport/survival/support.hpp"
#include "transport/survival/ucx_sends.hpp"
#include "transport/survival/ulfm.hpp"

#include <skipring/error.hpp>

#include <dlfcn.h>

#include <atomic>
#include <cstdlib>
#include <mutex>

namespace skipring::transport {
namespace {

int launcher_descriptor() {
  static const int descriptor = inherited_descriptor("SKIPRING_LAUNCH_FD", S_IFIFO);
  return descriptor;
}

enum class AbortEntry { mpi, pmpi };

// Under ULFM and srun, the others would go on for a moment, and might even finish.
template <AbortEntry Which>
void make_abort_fragile() {
  constexpr const char* name = Which == AbortEntry::mpi ? "MPI_Abort" : "PMPI_Abort";
  using Abort = int (*)(MPI_Comm, int);
  static std::atomic<Abort> next_abort = nullptr;
  void* const next = dlsym(RTLD_DEFAULT, name);
  if (next == nullptr) return;  // MPI is linked statically
  next_abort = reinterpret_cast<Abort>(next);
  const Abort abort = [](MPI_Comm comm, int status) {
    const Fragility to_the_end;
    return next_abort.load()(comm, status);
  };
  loader::stay_loaded();
  loader::redirect(name, next, reinterpret_cast<void*>(abort));
}

}  // namespace

bool launched_to_survive() { return launcher_descriptor() >= 0; }

void require_survival() {
  const char* chosen = std::getenv("MPIR_CVAR_CH4_NETMOD");
  // Without the launcher, the netmod is of no account: the launcher would choose it.
  const char* netmod = !launched_to_survive() ? "ucx" : chosen != nullptr ? chosen : "";
  const MpiLibrary mpi = mpi_library();
  auto obstacle = obstacle_to_survival(mpi, netmod);
  if (!obstacle && ucx_sends::cannot_be_guarded(mpi)) {
    obstacle = mpi.name +
               " crashes in a send to a process that has died, unless its UCX is a shared "
               "library; build it with --with-ucx=PREFIX";
  }
  if (obstacle && std::getenv("SKIPRING_LAUNCH_SURVIVE_ANYWAY") == nullptr) {
    throw Error(
        Errc::unsupported,
        "Options::survive_failures cannot be had, even under skipring-launch: " + *obstacle);
  }
  if (!launched_to_survive()) {
    const std::string way = mpi.has_ulfm
                                ? "through Open MPI's own mpiexec, inside a Slurm allocation too"
                                : "through MPICH's own mpiexec (Hydra) or with `--via srun` and "
                                  "Slurm's pmi2 plugin";
    throw Error(Errc::unsupported,
                "with Options::survive_failures, start the job with `skipring-launch -n N "
                "program`, " +
                    way + ": otherwise one rank's death ends them all");
  }
  if (!obstacle && mpi.has_ucx() && std::getenv("UCX_TLS") == nullptr) {
    throw Error(
        Errc::unsupported,
        "Options::survive_failures needs TCP, but UCX_TLS is not set: skipring-launch found "
        "no `mpichversion` of this MPI beside mpiexec, or a flag kept its variables back. "
        "Pass UCX_TLS=tcp,self, UCX_TCP_PUT_ENABLE=n and MPIR_CVAR_NOLOCAL=1 to the ranks");
  }
}

void prepare_survival() {
  ucx_sends::guard(mpi_library());
  static std::once_flag redirected;
  std::call_once(redirected, [] {
    make_abort_fragile<AbortEntry::mpi>();
    make_abort_fragile<AbortEntry::pmpi>();  // which Open MPI's Fortran bindings call
  });
}

void leave_without_finalize() { ulfm::sign_off(); }

std::optional<std::string> node_hidden_from_mpi() {
  const char* name = std::getenv("SKIPRING_LAUNCH_NODE");
  if (name == nullptr || std::getenv("MPIR_CVAR_NOLOCAL") == nullptr) return std::nullopt;
  return name;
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
