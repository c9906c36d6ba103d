#include "starter.hpp"

#include "parent.hpp"
#include "posix.hpp"
#include "transport/survival/support.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>

namespace skipring::launch {
namespace {

using transport::MpiLibrary;

/// That of the MPI which Skipring was built with. Conda rewrites this path in the installed
/// program, so the compiler must keep it in one piece, and not count on its length.
const char* const volatile default_mpiexec = SKIPRING_MPIEXEC;

// The launcher does not link MPI, which would slow the start of every rank. `--mpiexec` may name a
// wrapper with nothing beside it.
MpiLibrary mpi_of(const std::string& mpiexec) {
  MpiLibrary mpi = MpiLibrary::parse(SKIPRING_OPEN_MPI);
  if (mpi.vendor == MpiLibrary::Vendor::open_mpi) {
    // A build without an mpiexec has srun in its place, and ULFM cannot be had there.
    mpi.has_ulfm = SKIPRING_HAS_ULFM && !mpiexec.ends_with("srun");
    return mpi;
  }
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

void set(const transport::Way::Variable& variable) {
  const char* chosen = std::getenv(variable.name.c_str());
  if (variable.is_required && chosen != nullptr && chosen != variable.value) {
    say("using " + variable.name + '=' + variable.value + " instead of '" + chosen +
        "'; to insist, pass it with -genv or --export");
  }
  setenv(variable.name.c_str(), variable.value.c_str(), variable.is_required ? 1 : 0);
}

}  // namespace

Starter prepare_starter(const CommandLine& line) {
  const bool under_srun = line.via == Via::srun;
  std::string program = line.mpiexec;
  if (program.empty()) program = under_srun ? "srun" : default_mpiexec;
  const MpiLibrary mpi = mpi_of(program);
  const transport::Way way = transport::way_to_survive(
      mpi, {.under_srun = under_srun,
            .on_one_host = !under_srun && !line.names_hosts && !in_batch_job(),
            .despite_obstacles = line.survive_anyway});
  for (const auto& variable : way.variables) set(variable);
  if (line.survive_anyway) setenv("SKIPRING_LAUNCH_SURVIVE_ANYWAY", "1", 1);

  unsetenv(srun_variable);
  if (under_srun) {
    setenv(srun_variable, "1", 1);
    // They stand for flags that would take the parents' reports elsewhere, or change them.
    for (const char* name : {"SLURM_LABELIO", "SLURM_STDERRMODE", "SLURM_STDOUTMODE"})
      unsetenv(name);
  }
  Starter starter{{program}, under_srun || mpi.has_ulfm};
  starter.command.insert(starter.command.end(), way.flags.begin(), way.flags.end());
  return starter;
}

}  // namespace skipring::launch
