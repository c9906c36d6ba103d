#include "transport/process_manager.hpp"

#include "transport/descriptor.hpp"
#include "transport/mpi.hpp"

#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <chrono>
#include <cstdlib>
#include <string>
#include <string_view>
#include <thread>

namespace skipring::transport {
namespace {

// 0 if the variable is not set.
int number_in(const char* variable) {
  const char* text = std::getenv(variable);
  return text == nullptr ? 0 : std::atoi(text);
}

int world_size() {
  int ranks = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  return ranks;
}

// Only MPICH's own process manager, Hydra, says this.
int ranks_on_host() { return number_in("MPI_LOCALNRANKS"); }

bool spans_hosts() {
  return ranks_on_host() > 0 ? ranks_on_host() < world_size()
                             : number_in("SLURM_STEP_NUM_NODES") > 1;
}

// MVAPICH 3 stands on MPICH 3.4, and MVAPICH 4 on MPICH 4.3.
bool finalize_would_hang(const MpiLibrary& mpi) {
  const MpiLibrary::Version mended{4, mpi.vendor == MpiLibrary::Vendor::mpich ? 1 : 0};
  if (!mpi.has_ucx() || mpi.version >= mended || world_size() == 1) return false;
  const char* transports = std::getenv("UCX_TLS");
  if (transports != nullptr && std::string_view(transports).find("tcp") != std::string::npos) {
    return true;
  }
  return spans_hosts();  // between hosts, UCX may choose TCP by itself
}

// Hydra tells PMI-1 from PMI-2 anew at each command. Slurm keeps to the one that MPI began with,
// which in the versions that hang was chosen when MPI was built.
bool speaks_pmi1(const MpiLibrary& mpi) { return ranks_on_host() > 0 || mpi.pmi_library.empty(); }

// In MPI_Finalize each rank asks its peers to confirm what it sent, and goes deaf once they have.
// A peer that confirms from inside an earlier MPI call is left asking for ever. So the ranks meet
// outside of MPI first, in the process manager's barrier (PMI-1).
void meet_outside_mpi(int pmi) {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ibarrier(MPI_COMM_WORLD, &request);
  for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && done == 0;) {
    std::this_thread::sleep_for(std::chrono::microseconds(500));
  }
  write_line(pmi, "cmd=barrier_in");
  for (char byte = 0; byte != '\n';) {
    const ssize_t size = read(pmi, &byte, 1);
    if (size == 0 || (size < 0 && errno != EINTR)) return;
  }
}

bool has_unread_output(int descriptor) {
  struct stat status{};
  int bytes = 0;
  return fstat(descriptor, &status) == 0 && S_ISFIFO(status.st_mode) &&
         ioctl(descriptor, FIONREAD, &bytes) == 0 && bytes > 0;
}

}  // namespace

std::optional<std::string> take_launch_warning() {
  static std::atomic<bool> taken = false;
  if (taken.exchange(true) || world_size() > 1) return std::nullopt;
  // srun comes last: an mpiexec may run inside one of its steps, or start its helpers with one.
  for (const char* variable : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    const int started = number_in(variable);
    if (started == 0) continue;
    if (started == 1) break;
    const MpiLibrary mpi = mpi_library();
    return "the launcher started " + std::to_string(started) + " processes (" + variable +
           "), but MPI_COMM_WORLD has only this one, so each works alone. Start the job with the "
           "mpiexec of " +
           mpi.name + ", or with srun --mpi=" + mpi.srun_plugin() +
           ". If they are meant to be separate, SKIPRING_LOG=error hides this";
  }
  return std::nullopt;
}

void await_output_read() {
  // The reader may be stuck itself, and the job must end all the same.
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(5);
  while ((has_unread_output(STDERR_FILENO) || has_unread_output(STDOUT_FILENO)) &&
         std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
}

void prepare_finalize() {
  static std::atomic<bool> prepared = false;
  if (prepared.exchange(true)) return;
  const MpiLibrary mpi = mpi_library();
  const int pmi = inherited_descriptor("PMI_FD", S_IFSOCK);
  if (pmi >= 0 && finalize_would_hang(mpi) && speaks_pmi1(mpi)) meet_outside_mpi(pmi);
}

void finalize_mpi() {
  prepare_finalize();
  MPI_Finalize();
}

}  // namespace skipring::transport
