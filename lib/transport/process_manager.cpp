#include "transport/process_manager.hpp"

#include "transport/descriptor.hpp"

#include <mpi.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstdlib>
#include <string>
#include <string_view>
#include <thread>

namespace skipring::transport {
namespace {

bool finalize_would_hang() {
#if defined(MPICH_NUMVERSION) && MPICH_NUMVERSION < 40100000
  const char* transports = std::getenv("UCX_TLS");
  if (transports != nullptr && std::string_view(transports).find("tcp") != std::string::npos) {
    return true;
  }
  // Between hosts, UCX may choose TCP by itself.
  const char* ranks_on_host = std::getenv("MPI_LOCALNRANKS");
  int ranks = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  return ranks_on_host != nullptr && std::atoi(ranks_on_host) < ranks;
#else
  return false;
#endif
}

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

void await_output_read() {
  // The reader may be stuck itself, and the job must end all the same.
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(5);
  while ((has_unread_output(STDERR_FILENO) || has_unread_output(STDOUT_FILENO)) &&
         std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
}

void finalize_mpi() {
  const int pmi = inherited_descriptor("PMI_FD", S_IFSOCK);
  if (pmi >= 0 && finalize_would_hang()) meet_outside_mpi(pmi);
  MPI_Finalize();
}

}  // namespace skipring::transport
